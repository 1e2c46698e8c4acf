"""Where `manifest.json` is at odds with the skill."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from upper.skill.lint.code import Ability, Script
from upper.skill.lint.requirements import Requirement, canonical
from upper.skill.lint.rules import Finding, finding
from upper.skill.lint.target import Target, line_with
from upper.skill.manifest import MANIFEST_FILE, Dependency, entry_point, read_manifest
from upper.skill.versions import SEMANTIC, stated_versions

# No standard names permissions, so any usual word for one grants it.
_PERMISSIONS: dict[Ability, tuple[str, str]] = {
    "network": ("uses the network", r"net|http|web|url|api|fetch|browser|domain|host"),
    "shell": ("runs commands", r"shell|exec|process|command|bash|spawn|system\b(?<!filesystem)"),
    "write": ("writes files", r"write|\brw\b|^(?:fs|files?|file_?system|disk|storage)(?::true)?$"),
}


def check_manifest(
    target: Target, scripts: Sequence[Script], listed: Sequence[Requirement], stated: Sequence[Dependency]
) -> Iterator[Finding]:
    if not (manifest := read_manifest(target.files)):
        return
    if "name" in manifest and manifest["name"] != target.skill.name:
        message = f"the manifest's name is `{manifest['name']}`, but the skill's is `{target.skill.name}`"
        yield _at_key(target, "manifest_name", "name", message)
    if (entry := entry_point(target.files)) and not _is_entry_point(target, entry):
        yield _at_key(target, "manifest_entrypoint", "entry", f"the entry point `{entry}` is not a file of the skill")
    yield from _versions(target)
    if "dependencies" in manifest:
        yield from _packages(target, listed, stated)
    if "permissions" in manifest:
        yield from _permissions(target, list(_granted(manifest["permissions"])), scripts)


def _at_key(target: Target, rule: str, key: str, message: str) -> Finding:
    return finding(rule, MANIFEST_FILE, line_with(target.texts[MANIFEST_FILE], f'"{key}'), message)


def _is_entry_point(target: Target, entry: str) -> bool:
    """It may be a command (`python run.py`) or name a function (`run.py:main`)."""
    names = [entry, *(word.partition(":")[0].removeprefix("./") for word in entry.split())]
    return any(name in target.files for name in names)


def _versions(target: Target) -> Iterator[Finding]:
    stated = stated_versions(target.files)
    for own in (each for each in stated if each.file == MANIFEST_FILE):
        if other := next((e for e in stated if e.text.removeprefix("v") != own.text.removeprefix("v")), None):
            message = f"the manifest's version is {own.text}, but {other.file} has {other.text}"
            yield finding("manifest_version", MANIFEST_FILE, own.line, message)
        elif not SEMANTIC.fullmatch(own.text):
            yield finding("manifest_version", MANIFEST_FILE, own.line, f"`{own.text}` is not a semantic version")


def _packages(target: Target, listed: Sequence[Requirement], stated: Sequence[Dependency]) -> Iterator[Finding]:
    """Only where the manifest lists packages at all: many list skills alone."""
    own = {canonical(each.name): each for each in stated if each.kind == "package" and each.file == MANIFEST_FILE}
    for requirement in (each for each in listed if own and each.file == "requirements.txt"):
        if (twin := own.get(canonical(requirement.name))) is None:
            message = f"requirements.txt lists `{requirement.name}`, but the manifest does not"
            yield _at_key(target, "manifest_dependencies", "dependencies", message)
        elif len({_exact(twin.constraint), _exact(requirement.constraint)} - {None}) > 1:
            message = f"`{twin.name}` is {twin.constraint} here, but {requirement.constraint} in requirements.txt"
            yield _at_key(target, "manifest_dependencies", twin.name, message)


def _exact(constraint: str) -> str | None:
    return match[1] if (match := re.fullmatch(r"(?:== *)?(\d[\w.]*)", constraint.strip())) else None


def _permissions(target: Target, granted: Sequence[str], scripts: Sequence[Script]) -> Iterator[Finding]:
    for ability, (doing, words) in _PERMISSIONS.items():
        user = next((script for script in scripts if ability in script.abilities), None)
        if user and not any(re.search(rf"{words}|^(?:\*|all)$", grant.lower()) for grant in granted):
            message = f"{user.path}:{user.abilities[ability]} {doing}, which the permissions do not allow"
            yield _at_key(target, "manifest_permissions", "permissions", message)


def _granted(value: Any, depth: int = 0) -> Iterator[str]:
    """Flattened, so that `{"filesystem": ["write"]}` is `filesystem:write`. What is switched off is left out."""
    if isinstance(value, dict) and depth < 4:
        yield from (f"{key}:{inner}" for key, item in value.items() for inner in _granted(item, depth + 1))
    elif isinstance(value, list) and depth < 4:
        yield from (inner for item in value for inner in _granted(item, depth + 1))
    elif value and value not in ("none", "deny", "false"):
        yield str(value)
