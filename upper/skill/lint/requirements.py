"""The packages that a skill lists, wherever it lists them."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from upper.skill.lint.target import Target, is_sample, line_with

_REQUIREMENTS_FILE = re.compile(r"(?:.*/)?requirements[\w.-]*\.txt")
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*([<>=!~@(][^;#\\]*)?(?:[;#\\].*)?")
_INLINE_BLOCK = re.compile(r"(?m)^# /// script\n((?:#.*\n)+?)# ///$")


@dataclass(frozen=True)
class Requirement:
    name: str
    constraint: str
    file: str
    line: int

    @property
    def bounded(self) -> bool:
        """Whether a new major release cannot arrive unasked."""
        constraint = self.constraint.strip()
        return "<" in constraint or not (constraint in ("", "*", "x", "latest") or constraint.startswith((">", "!")))


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def listed_requirements(target: Target) -> Iterator[Requirement]:
    for path, text in target.texts.items():
        if is_sample(path):
            continue
        if _REQUIREMENTS_FILE.fullmatch(path):
            for number, line in enumerate(text.split("\n"), 1):
                yield from _parsed(line, path, number)
        elif path.endswith("package.json"):
            yield from _from_package_json(path, text)
        elif path.endswith("pyproject.toml"):
            yield from _from_list(_toml(text).get("project"), path, text)
        elif "# /// script" in text and not path.endswith(".md") and (block := _INLINE_BLOCK.search(text)):
            yield from _from_list(_toml(re.sub(r"(?m)^# ?", "", block[1])), path, text)


def _parsed(line: str, path: str, number: int) -> Iterator[Requirement]:
    if match := _REQUIREMENT.fullmatch(line.strip()):
        yield Requirement(match[1], (match[2] or "").strip(" ()"), path, number)


def _from_list(table: Any, path: str, text: str) -> Iterator[Requirement]:
    listed = table.get("dependencies") if isinstance(table, dict) else None
    for entry in map(str, listed) if isinstance(listed, list) else ():
        yield from _parsed(entry, path, line_with(text, entry))


def _from_package_json(path: str, text: str) -> Iterator[Requirement]:
    try:
        package = json.loads(text)
    except (ValueError, RecursionError):
        return
    for group in ("dependencies", "devDependencies", "optionalDependencies"):
        if isinstance(package, dict) and isinstance(package.get(group), dict):
            for name, constraint in package[group].items():
                yield Requirement(name, str(constraint), path, line_with(text, f'"{name}"'))


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}
