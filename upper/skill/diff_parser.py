"""Read a unified diff as Git, `diff -u`, people and models write it."""

import codecs
import re
from dataclasses import dataclass, field

from upper.skill.edit import EditError
from upper.system.text import without_mark

_HUNK = re.compile(r"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))?")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_TIMESTAMP = re.compile(r"\t.*| +\d{4}-\d\d-\d\d \d\d:\d\d.*")
_EPOCH = re.compile(r"\s(?:1970-01-01|1969-12-31) \d\d:\d\d:00")
_MODE = re.compile(r"(new file mode|new mode|deleted file mode) (\d{6})")
_MOVE = re.compile(r"(rename|copy) (from|to) (.+)")


@dataclass
class Hunk:
    start: int | None
    """The old side's first line, as a hint."""
    lines: list[tuple[str, str]] = field(default_factory=list)
    """Each a mark (space, minus or plus) and a text."""
    open_ended: set[str] = field(default_factory=set)
    """The marks of the lines that are said to end without a newline."""

    @property
    def before(self) -> list[str]:
        return [text for mark, text in self.lines if mark != "+"]


@dataclass
class FilePatch:
    """`old` is None for a new file, and `new` for a deleted one."""

    old: str | None
    new: str | None
    mode: str | None = None
    move: str | None = None
    binary: bool = False
    hunks: list[Hunk] = field(default_factory=list)


def parse_diff(diff: str) -> list[FilePatch]:
    """Prose and code fences around the diff are passed over."""
    lines = [line.rstrip("\r") for line in without_mark(diff).removesuffix("\n").split("\n")]
    patches: list[FilePatch] = []
    in_git_header = False
    at = 0
    while at < len(lines):
        line = lines[at]
        if line.startswith("@@"):
            if not patches:
                raise EditError(f"line {at + 1} of the diff starts a hunk, but no '--- FILE' and '+++ FILE' precede it")
            end = _counted_end(lines, at) or _apparent_end(lines, at)
            patches[-1].hunks.append(_read_hunk(line, lines[at + 1 : end]))
            at, in_git_header = end - 1, False
        elif line.startswith("diff --git "):
            patches.append(FilePatch(*_git_names(line.removeprefix("diff --git "))))
            in_git_header = True
        elif _names_files(lines, at):
            if not in_git_header:
                patches.append(FilePatch(None, None))
            if not patches[-1].move:
                patches[-1].old, patches[-1].new = _name(line[4:]), _name(lines[at + 1][4:])
            at, in_git_header = at + 1, False
            if at + 1 < len(lines) and lines[at + 1][:1] in ("+", "-", " ") and not _starts_part(lines, at + 1):
                lines.insert(at + 1, "@@")
        elif in_git_header:
            _read_git_header(line, patches[-1])
        elif line.startswith("Binary files "):
            raise EditError(f"a diff cannot carry a binary file ({line}); edit a copy of the skill instead")
        at += 1
    return patches


def _read_git_header(line: str, patch: FilePatch) -> None:
    if mode := _MODE.match(line):
        patch.mode = mode[2]
        patch.old = None if mode[1] == "new file mode" else patch.old
        patch.new = None if mode[1] == "deleted file mode" else patch.new
    elif move := _MOVE.match(line):
        patch.move = move[1]
        if move[2] == "from":
            patch.old = _unquote(move[3])
        else:
            patch.new = _unquote(move[3])
    elif line.startswith(("Binary files ", "GIT binary patch")):
        patch.binary = True


def _git_names(names: str) -> tuple[str, str]:
    if quoted := re.fullmatch(rf"({_QUOTED}) (.+)", names) or re.fullmatch(rf"(.+) ({_QUOTED})", names):
        return _unquote(quoted[1]), _unquote(quoted[2])
    # Names may hold spaces. They are equally long unless the file moves, and then later lines give them.
    middle = len(names) // 2
    return names[:middle], names[middle + 1 :]


def _name(header: str) -> str | None:
    name = _unquote(_TIMESTAMP.sub("", header).strip())
    return None if name in ("/dev/null", "a/dev/null", "b/dev/null") or _EPOCH.search(header) else name


def _unquote(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    try:
        return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode()
    except UnicodeError as error:
        raise EditError(f"the diff's path {name} is not UTF-8 in Git's quoting") from error


def _names_files(lines: list[str], at: int) -> bool:
    return lines[at].startswith("--- ") and at + 1 < len(lines) and lines[at + 1].startswith("+++ ")


def _starts_part(lines: list[str], at: int) -> bool:
    return lines[at].startswith(("@@", "diff -")) or _names_files(lines, at)


def _counted_end(lines: list[str], header: int) -> int | None:
    """Where the hunk ends if its counts are right. Only they can tell a removed `-- x` from a file's header."""
    if not (counts := _HUNK.match(lines[header])):
        return None
    old, new = int(counts[2] or 1), int(counts[3] or 1)
    at = header + 1
    while at < len(lines) and (old > 0 or new > 0 or lines[at].startswith("\\")):
        mark = lines[at][:1] or " "
        if mark not in " +-\\":
            return None
        old, new, at = old - (mark in " -"), new - (mark in " +"), at + 1
    if old or new or (at - 2 > header and _names_files(lines, at - 2) and _names_one_file(lines, at - 2)):
        return None
    signature = lines[at : at + 1] == ["-- "] and re.match(r"\d+\.\d+", "".join(lines[at + 1 : at + 2]))
    return at if signature or _apparent_end(lines, at - 1) == at else None


def _names_one_file(lines: list[str], at: int) -> bool:
    """Counts that are one too high swallow the next file's header exactly."""
    old, new = lines[at][4:], lines[at + 1][4:]
    return "/dev/null" in (old, new) or (old.startswith("a/") and new == f"b/{old[2:]}") or ("." in old and old == new)


def _apparent_end(lines: list[str], header: int) -> int:
    """After the last marked line. An unmarked line inside is context that lost its space, unless it starts prose."""
    end = header + 1
    for at in range(header + 1, len(lines)):
        if _starts_part(lines, at):
            break
        if lines[at][:1] in (" ", "+", "-", "\\"):
            end = at + 1
        elif lines[at].startswith(("```", "===", "Index: ")) and not _marked_line_follows(lines, at):
            break
    return end


def _marked_line_follows(lines: list[str], at: int) -> bool:
    return at + 1 < len(lines) and lines[at + 1][:1] in (" ", "+", "-") and not _starts_part(lines, at + 1)


def _read_hunk(header: str, body: list[str]) -> Hunk:
    numbers = _HUNK.match(header)
    hunk = Hunk(int(numbers[1]) if numbers else None)
    for line in body:
        if line.startswith("\\"):
            hunk.open_ended.update(mark for mark, _ in hunk.lines[-1:])
        elif line[:1] in (" ", "+", "-"):
            hunk.lines.append((line[0], without_mark(line[1:])))
        else:
            hunk.lines.append((" ", line))
    return hunk
