"""Project settings in `.upper.yaml`: defaults below flags and variables."""

import difflib
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from upper.system.errors import UpperError
from upper.system.text import SWITCH_WORDS, read_text

if TYPE_CHECKING:
    from upper.skill.document import Node

SETTINGS_FILES = (".upper.yaml", ".upper.yml")
_BUDGET_SECTIONS = ("budget", "budgets")


@dataclass(frozen=True)
class _Kind:
    expected: str
    read: Callable[[Any], Any]
    """Raises ValueError for what is not of this kind."""


def _matching(pattern: str, value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(pattern, value.strip()):
        raise ValueError(value)
    return value.strip()


def _parallelism(value: Any) -> int:
    if not 1 <= (number := _WHOLE.read(value)) <= 256:
        raise ValueError(value)
    return int(number)


_NAME = _Kind("a name", partial(_matching, r"\S.*"))
_NAMES = _Kind(
    "a name or a list of names",
    lambda value: [_matching(r"[^\s,]+", name) for name in (value if isinstance(value, list) else [value])],
)
_WHOLE = _Kind("a whole number, 0 or more", lambda value: int(_matching(r"[0-9]+", value)))
_NUMBER = _Kind("a number such as 2.5", lambda value: float(_matching(r"[0-9]+\.?[0-9]*|\.[0-9]+", value)))
SETTINGS = {
    "fixer": _NAME,
    "engine": _NAMES,
    "model": _Kind(_NAME.expected, lambda value: [_NAME.read(value)]),
    "provider": _NAME,
    "judge_model": _NAME,
    "parallelism": _Kind("a whole number from 1 to 256", _parallelism),
    "sandbox": _Kind(
        "true or false", lambda value: SWITCH_WORDS[_matching("|".join(SWITCH_WORDS), str(value).lower())]
    ),
    "max_attempts": _WHOLE,
    "max_runs": _WHOLE,
    "max_cost": _NUMBER,
    "max_minutes": _NUMBER,
    "max_growth": _WHOLE,
    "target": _NUMBER,
}


def project_settings(arguments: list[str], flags_with_values: Collection[str] = ()) -> dict[str, Any]:
    """From the nearest file at or above the first path argument, else the current folder, within the repository."""
    values = [value for flag, value in zip(["", *arguments], arguments, strict=False) if flag not in flags_with_values]
    named = next((Path(value).resolve() for value in values if os.path.exists(value)), None)
    for start in filter(None, [named, Path.cwd()]):
        for folder in (start, *start.parents):
            if file := next(filter(os.path.isfile, (folder / name for name in SETTINGS_FILES)), None):
                return _read(file)
            if os.path.exists(folder / ".git"):
                break
    return {}


def _read(file: Path) -> dict[str, Any]:
    from upper.skill.document import parse_yaml

    settings: dict[str, Any] = {}
    try:
        for name, node in _entries(parse_yaml(read_text(file, limit=2**20))):
            if name in settings:
                raise UpperError(f"{name} is set twice", line=node.line)
            settings[name] = _value(name, node)
    except UpperError as error:
        raise UpperError(error.message, file, error.line) from error
    return {name: value for name, value in settings.items() if value is not None}


def _entries(section: "Node | None") -> Iterator[tuple[str, "Node"]]:
    if section is None or section.is_null:
        return
    if not isinstance(section.value, dict):
        raise UpperError("expected settings such as `max_runs: 200`, one to a line", line=section.line)
    for key, node in section.value.items():
        name = key.strip().lower().replace("-", "_")
        yield from _entries(node) if name in _BUDGET_SECTIONS else [(name, node)]


def _value(name: str, node: "Node") -> Any:
    if name not in SETTINGS:
        close = difflib.get_close_matches(name, SETTINGS, n=1)
        advice = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(SETTINGS)}"
        raise UpperError(f"unknown setting {name}; {advice}", line=node.line)
    if node.is_null:
        return None
    with suppress(ValueError):
        return SETTINGS[name].read(node.value if isinstance(node.value, str) else node.data(numbers=False))
    raise UpperError(f"{name} must be {SETTINGS[name].expected}", line=node.line)
