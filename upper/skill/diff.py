"""Write the difference between two snapshots as a Git diff, and apply a diff to a snapshot."""

import difflib
import posixpath
import re

from upper.skill.diff_parser import FilePatch, Hunk, parse_diff
from upper.skill.edit import EditError, nearest_lines
from upper.skill.snapshot import EXECUTABLE_MODE, LINK_MODE, File, Snapshot
from upper.system.errors import UpperError


class OutOfScope(UpperError):
    """A path that leaves the skill."""


def unified_diff(old: Snapshot, new: Snapshot) -> str:
    """With plain newlines whatever the files' encoding. A binary file is only named."""
    return "".join(_file_diff(path, old.get(path), file) for path, file in old.changes_to(new).items())


def apply_diff(files: Snapshot, diff: str) -> Snapshot:
    """Hunks are placed by their text; line numbers only choose between equal places."""
    patches = parse_diff(diff)
    if not patches and diff.strip():
        raise EditError("this is not a unified diff: it has no '--- FILE' and '+++ FILE' lines")
    for patch in patches:
        files = _apply_patch(files, patch)
    return files


def inside_path(files: Snapshot, path: str) -> str:
    """`path` in the form of a snapshot's key. Raises OutOfScope if writing there could touch anything else."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if not parts or re.match(r"/|~/|[A-Za-z]:[/\\]", path) or "\0" in path or ".." in re.split(r"[/\\]", path):
        raise OutOfScope(f"{path!r} is not inside the skill; give a path from the skill's folder, without '..'")
    if ".git" in (part.lower() for part in parts):
        raise OutOfScope(f"{path!r} belongs to Git, not to the skill")
    for parent in ("/".join(parts[:n]) for n in range(1, len(parts))):
        if parent in files and files[parent].link:
            raise OutOfScope(f"{path!r} is reached through the link {parent!r}; change only the skill's own files")
    return "/".join(parts)


def _file_diff(path: str, old: File | None, new: File | None) -> str:
    if old and new and old.link != new.link:
        return _file_diff(path, old, None) + _file_diff(path, None, new)
    source, target = _quote(f"a/{path}"), _quote(f"b/{path}")
    header = f"diff --git {source} {target}\n"
    if old and new:
        header += f"old mode {old.git_mode}\nnew mode {new.git_mode}\n" if old.git_mode != new.git_mode else ""
        if old.data == new.data:
            return header
    elif old:
        header, target = f"{header}deleted file mode {old.git_mode}\n", "/dev/null"
    elif new:
        header, source = f"{header}new file mode {new.git_mode}\n", "/dev/null"
    before, after = _content(old), _content(new)
    if before is None or after is None:
        return f"{header}Binary files {source} and {target} differ\n"
    lines = difflib.unified_diff(_lines(before), _lines(after), source, target)
    return header + "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _lines(text: str) -> list[str]:
    """Unlike `splitlines`, not at form feeds and Unicode separators."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _content(file: File | None) -> str | None:
    return "" if file is None else file.data.decode(errors="replace") if file.link else file.text


def _quote(path: str) -> str:
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda found: f"\\{ord(found[0]):03o}", path)
    return path if escaped == path == path.strip() else f'"{escaped}"'


def _apply_patch(files: Snapshot, patch: FilePatch) -> Snapshot:
    source, target = _paths(files, patch)
    name = source or target or ""
    if source is not None and source not in files:
        if target is None or patch.move or not patch.hunks or any(hunk.before for hunk in patch.hunks):
            raise EditError(_no_such_file(files, source))
        source = None
    if target is not None and target != source:
        _check_free(files.changed({source: None}) if source and patch.move != "copy" else files, target)
    if target is None:
        if any(mark != "-" for hunk in patch.hunks for mark, _ in hunk.lines):
            raise EditError("the diff deletes this file, yet keeps or adds lines in it", name)
        _patched(files[name], patch, name)
        return files.changed({name: None})
    if patch.binary:
        raise EditError("a diff cannot carry a binary file; edit a copy of the skill instead", name)
    changes: dict[str, File | None] = {source: None} if source and patch.move != "copy" else {}
    return files.changed({**changes, target: _patched(files[source] if source else None, patch, name)})


def _paths(files: Snapshot, patch: FilePatch) -> tuple[str | None, str | None]:
    old, new = patch.old, patch.new
    if old is None and new is None:
        raise EditError("the diff has /dev/null on both sides; name the file on one of them")
    if not patch.move:
        if old and new and _differ_in_top_folder(old, new) and (old not in files or old[:2] + new[:2] == "a/b/"):
            old = new = new.partition("/")[2]
        elif old and (old not in files or (new is None and old[2:] in files)):
            old, new = _without_prefix(old), new and _without_prefix(new)
        elif old is None and new:
            new = _without_prefix(new)
        if old and new and old.startswith(new) and old not in files:  # SKILL.md.orig against SKILL.md
            old = new
        elif old and new and re.fullmatch(rf"{re.escape(old)}[.~_-](?:new|fixed|patched)", new):
            new = old
    return None if old is None else inside_path(files, old), None if new is None else inside_path(files, new)


def _without_prefix(path: str) -> str:
    return re.sub(r"^[ab]/", "", path)


def _differ_in_top_folder(old: str, new: str) -> bool:
    """As `a/x` and `b/x` do, and what `diff -r before after` writes."""
    (first, _, rest), (second, _, same) = old.partition("/"), new.partition("/")
    return first != second and rest == same != "" and not {first, second} & {"", ".."}


def _no_such_file(files: Snapshot, path: str) -> str:
    near = [name for name in files if path.endswith(f"/{name}")] or difflib.get_close_matches(path, list(files), 1)
    return f"the skill has no file {path!r}; paths start at the skill's folder" + (
        f", as in {near[0]!r}" if near else ""
    )


def _check_free(files: Snapshot, path: str) -> None:
    if path in files:
        raise EditError("the diff creates this file, but it exists; change it with a diff against its text", path)
    if clash := next((name for name in files if name.startswith(f"{path}/") or path.startswith(f"{name}/")), None):
        raise EditError(f"the diff cannot create this file beside {clash!r}: one would be the other's folder", path)


def _patched(file: File | None, patch: FilePatch, path: str) -> File:
    link = patch.mode == LINK_MODE if patch.mode else bool(file and file.link)
    if file and file.link and patch.hunks and patch.hunks[0].before != [_content(file)]:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), _content(file) or ""))
        raise OutOfScope(f"{path!r} is a link to {target!r}; change only the skill's own files, by their real paths")
    result = file or File(b"")
    if patch.hunks:
        if (text := _content(file)) is None:
            raise EditError("this is not a text file, so a diff cannot change it", path)
        text = _apply_hunks(text, patch.hunks, path)
        result = File(text.removesuffix("\n").encode()) if link else result.with_text(text)
    by_default = file.executable if file else result.data.startswith(b"#!")
    return File(result.data, not link and (patch.mode == EXECUTABLE_MODE if patch.mode else by_default), link)


def _apply_hunks(text: str, hunks: list[Hunk], path: str) -> str:
    lines = [line.removesuffix("\n") for line in _lines(text)]
    final_newline = not text or text.endswith("\n")
    shifts: list[tuple[int, int]] = []
    for number, hunk in enumerate(hunks, 1):
        hint = hunk.start and hunk.start + sum(by for start, by in shifts if start < hunk.start)
        at = _place(lines, hunk, hint, f"hunk {number}", path)
        size = len(hunk.before)
        real = iter(lines[at : at + size])
        merged = [(mark, line if mark == "+" else next(real)) for mark, line in hunk.lines]
        if hunk.open_ended and at + size == len(lines):
            final_newline = hunk.open_ended == {"-"}
        lines[at : at + size] = after = [line for mark, line in merged if mark != "-"]
        shifts.append((hunk.start or 0, len(after) - size))
    return "\n".join(lines) + ("\n" if lines and final_newline else "")


def _place(lines: list[str], hunk: Hunk, hint: int | None, label: str, path: str) -> int:
    wanted = hunk.before
    if not wanted:
        return len(lines) if hint is None else min(hint, len(lines))
    places = _occurrences(lines, wanted) or _occurrences([*map(str.rstrip, lines)], [*map(str.rstrip, wanted)])
    if not places:
        nearest = nearest_lines("\n".join(lines), "\n".join(wanted))
        raise EditError(f"{label} does not match the file. {nearest}", path)
    if hunk.open_ended and places[-1] + len(wanted) == len(lines):
        return places[-1]
    if hint is None and len(places) > 1:
        starts = ", ".join(str(place + 1) for place in places[:8])
        raise EditError(f"{label} fits at lines {starts}; give it a line number or more context", path)
    return min(places, key=lambda place: abs(place + 1 - (hint or 0)))


def _occurrences(lines: list[str], wanted: list[str]) -> list[int]:
    return [at for at, line in enumerate(lines) if line == wanted[0] and lines[at : at + len(wanted)] == wanted]
