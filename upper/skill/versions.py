"""A skill's semantic version, which stands in its frontmatter, its manifest or both, and its changelog."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from upper.skill.document import Node, parse_json
from upper.skill.frontmatter import read_frontmatter
from upper.skill.manifest import MANIFEST_FILE
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import Snapshot
from upper.system.errors import UpperError

SEMANTIC = re.compile(r"v?(\d{1,15})\.(\d{1,15})\.(\d{1,15})(?:-([0-9A-Za-z.-]{1,80}))?(?:\+[0-9A-Za-z.-]+)?")
_RELEASE_HEADING = re.compile(r"(?m)^(#{1,4} +)(\[?)(v?)\d+\.\d+.*$")
_UNRELEASED_HEADING = re.compile(r"(?im)^#{1,4} +\[?unreleased.*\n*")


@dataclass(frozen=True)
class Stated:
    """A version as one file gives it."""

    file: str
    line: int
    text: str


def stated_versions(files: Snapshot) -> list[Stated]:
    return [
        Stated(file, node.line, node.value.strip())
        for file, node in _version_nodes(files)
        if node and isinstance(node.value, str) and not node.is_null
    ]


def version_of(files: Snapshot) -> str | None:
    """The highest, where they disagree."""
    stated = [each.text for each in stated_versions(files)]
    semantic = [text for text in stated if SEMANTIC.fullmatch(text)]
    return max(semantic, key=_precedence) if semantic else next(iter(stated), None)


def raise_version(files: Snapshot, changes: Sequence[str]) -> Snapshot:
    """Raise the version everywhere it stands, and list `changes` in the changelog. Neither is made if absent."""
    current = version_of(files)
    raised = _next_version(current) if current and SEMANTIC.fullmatch(current) else None
    for stated in stated_versions(files):
        if raised and SEMANTIC.fullmatch(stated.text):
            files = files.with_text(stated.file, _restated(files.text(stated.file) or "", stated, raised))
    changelog = next((path for path in files if path.lower() == "changelog.md"), None)
    if changelog and changes and (text := files.text(changelog)) is not None:
        files = files.with_text(changelog, _with_entry(text, raised, changes))
    return files


def _version_nodes(files: Snapshot) -> Iterator[tuple[str, Node | None]]:
    entries = read_frontmatter(files.text(SKILL_FILE) or "", SKILL_FILE).entries or {}
    yield SKILL_FILE, entries.get("version")
    if (metadata := entries.get("metadata")) and (nested := metadata.get("version")):
        # In frontmatter that had to be salvaged, only top-level keys know their lines.
        yield SKILL_FILE, Node(nested.value, max(nested.line, metadata.line), plain=nested.plain)
    try:
        manifest = parse_json(files.text(MANIFEST_FILE) or "")
    except UpperError:
        return
    yield MANIFEST_FILE, manifest and manifest.get("version")


def _precedence(version: str) -> tuple[object, ...]:
    *numbers, label = next(SEMANTIC.finditer(version)).groups()
    parts = [part.zfill(80) if part.isdigit() else f"~{part}" for part in (label or "").split(".")]
    return (*map(int, numbers), label is None, parts)


def _next_version(version: str) -> str:
    """A repair is a patch release. A pre-release stays one, and counts on."""
    major, minor, patch, label = next(SEMANTIC.finditer(version)).groups()
    if not label:
        return f"{major}.{minor}.{int(patch) + 1}"
    counted = re.sub(r"\d+$", lambda number: str(int(number[0]) + 1), label)
    return f"{major}.{minor}.{patch}-{counted if counted != label else f'{label}.1'}"


def _restated(text: str, stated: Stated, version: str) -> str:
    """Only the number changes, so quotes, comments and layout stay."""
    if stated.file == MANIFEST_FILE and (manifest := parse_json(text)) and (node := manifest.get("version")):
        start = node.start + text[node.start : node.end].find(old := stated.text.removeprefix("v"))
        return text[:start] + version + text[start + len(old) :]
    start = sum(len(line) + 1 for line in text.split("\n")[: stated.line - 1])
    number = re.escape(stated.text.removeprefix("v"))
    found = re.compile(rf"""(?<![\w-])version["']?\s*[:：]\s*(?:[!&>|]\S*\s+)?["']?v?({number})""").search(text, start)
    return text[: found.start(1)] + version + text[found.end(1) :] if found else text


def _with_entry(text: str, version: str | None, changes: Sequence[str]) -> str:
    """Above the newest release and in its style. Without a version, the changes are unreleased."""
    marker = "*" if re.search(r"(?m)^\* ", text) and not re.search(r"(?m)^- ", text) else "-"
    bullets = "".join(f"{marker} {' '.join(change.split())}\n" for change in changes)
    if not version and (unreleased := _UNRELEASED_HEADING.search(text)):
        head, rest = text[: unreleased.end()].rstrip("\n"), text[unreleased.end() :]
        return f"{head}\n\n{bullets}" + ("\n" if rest.startswith("#") else "") + rest
    newest = _RELEASE_HEADING.search(text)
    level, bracket, prefix = newest.groups() if newest else ("## ", "", "")
    title = f"{prefix}{version}" if version else "Unreleased"
    dated = f" - {date.today()}" if version and (not newest or re.search(r"\d{4}-\d\d-\d\d", newest[0])) else ""
    entry = f"{level}{f'[{title}]' if bracket else title}{dated}\n\n{bullets}"
    if newest:
        return f"{text[: newest.start()]}{entry}\n{text[newest.start() :]}"
    return f"{text.rstrip()}\n\n{entry}".lstrip("\n")
