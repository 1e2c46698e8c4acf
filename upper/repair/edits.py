"""Take a patch apart into its separate edits, so that one of them can be left out."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from upper.skill.snapshot import Snapshot

_MOST_PARTS = 8
_WRAPPED_LINE = 60
_SENTENCE_ENDS = tuple(".!?|。！？")
_STEP_OR_ROW = re.compile(r"\d+[.)]\s|\|")
_LIST_ITEM = re.compile(r"(?:[-*+]|\d+[.)])\s")


@dataclass(frozen=True)
class Edit:
    """Lines `start` to `end` of the old file become `lines`. With no `lines`, the file changes as a whole."""

    path: str
    start: int = 0
    end: int = 0
    lines: tuple[str, ...] | None = None


def without_each_edit(old: Snapshot, new: Snapshot) -> list[Snapshot]:
    """Return the patch once for each of its edits, with that edit left out. Empty if it has only one.

    Where there are many, neighbouring edits are left out together.
    """
    edits = split_patch(old, new)
    if len(edits) < 2:
        return []
    parts = min(len(edits), _MOST_PARTS)
    versions = []
    for part in range(parts):
        first, last = part * len(edits) // parts, (part + 1) * len(edits) // parts
        versions.append(_apply(old, new, [*edits[:first], *edits[last:]]))
    return versions


def split_patch(old: Snapshot, new: Snapshot) -> list[Edit]:
    """Return the edits in the order of their files and lines. In Markdown each rule or paragraph is one."""
    edits = []
    for path in old.changes_to(new):
        before, after = old.text(path), new.text(path)
        if before is None or after is None or before == after:
            edits.append(Edit(path))
            continue
        old_lines, new_lines = before.splitlines(keepends=True), after.splitlines(keepends=True)
        matcher = difflib.SequenceMatcher(None, old_lines, new_lines, autojunk=False)
        for tag, start, end, new_start, new_end in matcher.get_opcodes():
            if tag == "equal":
                continue
            if path.endswith(".md"):
                edits += _by_passage(path, start, old_lines[start:end], new_lines[new_start:new_end])
            else:
                edits.append(Edit(path, start, end, tuple(new_lines[new_start:new_end])))
    return edits


def _by_passage(path: str, start: int, removed: list[str], added: list[str]) -> list[Edit]:
    edits = []
    nothing: list[str] = []
    for before, after in zip_longest(_passages(removed), _passages(added), fillvalue=nothing):
        edits.append(Edit(path, start, start + len(before), tuple(after)))
        start += len(before)
    return edits


def _passages(lines: list[str]) -> list[list[str]]:
    passages: list[list[str]] = []
    in_code = False
    for line in lines:
        if passages and (in_code or _continues(passages[-1], line)):
            passages[-1].append(line)
        else:
            passages.append([line])
        if line.lstrip().startswith("```"):
            in_code = not in_code
    return passages


def _continues(passage: list[str], line: str) -> bool:
    """Whether the line belongs to the passage before it."""
    written = [earlier.strip() for earlier in passage if earlier.strip()]
    if not written or not line.strip() or line.startswith((" ", "\t", "```")):
        return True
    if written[-1].startswith("#") or written[-1].endswith(":"):
        return True
    # Numbered steps with a gap, or a table without its head, would be left behind as a broken fragment.
    if _STEP_OR_ROW.match(line) and any(map(_STEP_OR_ROW.match, written)):
        return True
    last = passage[-1].strip()
    wrapped = len(last) >= _WRAPPED_LINE and not last.endswith(_SENTENCE_ENDS)
    return wrapped and not _LIST_ITEM.match(line)


def _apply(old: Snapshot, new: Snapshot, edits: Sequence[Edit]) -> Snapshot:
    files = old
    # From the end, so that the line numbers of the edits before still hold.
    for edit in reversed(edits):
        if edit.lines is None:
            files = files.changed({edit.path: new.get(edit.path)})
            continue
        lines = (files.text(edit.path) or "").splitlines(keepends=True)
        lines[edit.start : edit.end] = edit.lines
        files = files.changed({edit.path: new[edit.path].with_text("".join(lines))})
    return files
