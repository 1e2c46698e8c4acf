"""What a skill declares about itself in `manifest.json`, and what it says that it needs."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from upper.skill.model import SKILL_FILE
from upper.skill.read import parse_skill
from upper.skill.snapshot import File, Snapshot

MANIFEST_FILE = "manifest.json"

Kind = Literal["skill", "package", "program"]

_GROUPS: dict[Kind, tuple[str, ...]] = {
    "skill": ("skill", "skills"),
    "package": ("python", "pip", "pypi", "packages", "libraries", "npm", "node"),
    "program": ("system", "bins", "binaries", "tools", "commands", "apt", "brew", "env", "mcp", "services"),
}
_PROGRAM_NAMES = "python python3 node nodejs npm npx bash sh git gh curl jq docker ffmpeg pandoc uv pip java go ruby"
_PROGRAMS = frozenset(_PROGRAM_NAMES.split())
_REQUIREMENT = re.compile(r"(@?[A-Za-z0-9][\w./-]*)(?:\[[^\]]*\])?\s*(.*)", re.DOTALL)
_IMPORT = re.compile(r"^\s*(?:import|from)\s+(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Dependency:
    name: str
    kind: Kind
    constraint: str
    file: str


def read_manifest(files: Snapshot) -> dict[str, Any]:
    """Empty if there is none, or it is not a JSON object."""
    try:
        manifest = json.loads(files.text(MANIFEST_FILE) or "{}")
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def entry_point(files: Snapshot) -> str | None:
    """The file that the manifest names, from the skill root, whether or not it exists."""
    manifest = read_manifest(files)
    named = manifest.get("entrypoint") or manifest.get("entry_point") or manifest.get("entryPoint")
    return posixpath.normpath(named.strip()) if isinstance(named, str) and named.strip() else None


def needed_skills(files: Snapshot) -> list[str]:
    """The names of the other skills that this one depends on."""
    frontmatter = parse_skill(files.text(SKILL_FILE) or "", "skill").frontmatter
    return list(dict.fromkeys(need.name for need in dependencies(files, frontmatter) if need.kind == "skill"))


def dependencies(files: Snapshot, frontmatter: Mapping[str, Any]) -> list[Dependency]:
    """From the manifest, the frontmatter and its `metadata`, as a list, a map of versions or groups of either."""
    sources = [
        (MANIFEST_FILE, read_manifest(files)),
        (SKILL_FILE, frontmatter),
        (SKILL_FILE, frontmatter.get("metadata")),
    ]
    keys: dict[str, Kind | None] = {"dependencies": None, "depends_on": "skill", "depends-on": "skill"}
    return [
        Dependency(name, kind or _guess_kind(name, constraint, files), constraint, file)
        for file, source in sources
        if isinstance(source, Mapping)
        for key, default in keys.items()
        for name, kind, constraint in _entries(source.get(key), default)
    ]


def _entries(value: Any, kind: Kind | None, depth: int = 0) -> Iterator[tuple[str, Kind | None, str]]:
    if depth > 4:
        return
    if isinstance(value, str):
        for part in re.split(r",\s*(?=[A-Za-z@])", value):
            if (found := _REQUIREMENT.fullmatch(part.strip())) and not found[2][:1].isalpha() and found[1] != "none":
                yield found[1], kind, found[2]
    elif isinstance(value, list):
        for item in value:
            yield from _entries(item, kind, depth + 1)
    elif isinstance(value, Mapping) and isinstance(value.get("name"), str):
        yield value["name"], _group(value.get("type")) or kind, str(value.get("version") or "")
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if isinstance(item, list) or _group(key) == "skill" or (_group(key) and isinstance(item, Mapping)):
                yield from _entries(item, _group(key) or kind, depth + 1)
            else:
                yield str(key), kind, item if isinstance(item, str) else ""


def _group(key: object) -> Kind | None:
    return next((kind for kind, names in _GROUPS.items() if key in names), None)


def _guess_kind(name: str, constraint: str, files: Snapshot) -> Kind:
    """A plain list mixes all kinds. What pip would read, or the skill installs or imports, is a package."""
    if name.lower() in _PROGRAMS:
        return "program"
    if constraint.startswith(("==", ">", "<", "~=", "!=")) or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        return "package"
    listed = f"{files.text('requirements.txt') or ''}\n{files.text('package.json') or ''}"
    if re.search(rf'(?im)(?:^|"){re.escape(name)}(?![\w-])', listed):
        return "package"
    imported = {module for path in files if path.endswith(".py") for module in _IMPORT.findall(files.text(path) or "")}
    return "package" if name.replace("-", "_") in imported else "skill"


def declarations(folder: Path) -> Snapshot:
    """Only the files that state a version or dependencies, since a catalogue may hold hundreds of skills."""
    files = {}
    for name in (SKILL_FILE, MANIFEST_FILE):
        with suppress(OSError):
            files[name] = File((folder / name).read_bytes())
    return Snapshot(files)
