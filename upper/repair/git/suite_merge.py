"""Merge two versions of a suite's file in which each side has only added cases.

Both add at the end of the same list, which a merge of lines takes for a conflict.
"""

import json
import re
from typing import Any

import yaml

# upper numbers a case that it adds to evals.json, and writes its own name for it right after.
_NUMBERED = re.compile(r'("id":\s*)(\d+)(,\s*"case_id":\s*"[^"]*")')


def merge_added_cases(path: str, base: str, ours: str, theirs: str) -> str | None:
    """Return the text with both sides' additions, or None if either did more than add to one list."""
    if not _is_suite_file(path):
        return None
    if path.endswith(".json"):
        theirs = _renumbered(base, ours, theirs)
    try:
        parsed = [_parse(path, text) for text in (base, ours, theirs)]
        expected = _with_both_additions(*parsed)
        merged = _splice(base, ours, theirs)
        # The splice keeps every comment and quote. Parsing it again proves that it says the right thing.
        return merged if merged and _parse(path, merged) == expected else None
    except (ValueError, yaml.YAMLError):
        return None


def _is_suite_file(path: str) -> bool:
    return path.startswith("evals/") and path.endswith((".yaml", ".yml", ".json"))


def _renumbered(base: str, ours: str, theirs: str) -> str:
    """Return `theirs` with its new cases numbered after ours, since both sides took the next free number."""
    taken = len(_NUMBERED.findall(ours)) - len(_NUMBERED.findall(base))

    def renumber(case: re.Match[str]) -> str:
        if case[3] in ours:
            return case[0]
        return f"{case[1]}{int(case[2]) + taken}{case[3]}"

    return _NUMBERED.sub(renumber, theirs)


def _parse(path: str, text: str) -> Any:
    return json.loads(text) if path.endswith(".json") else yaml.safe_load(text)


def _with_both_additions(base: Any, ours: Any, theirs: Any) -> Any:
    """Raises ValueError where the two sides differ in any other way."""
    if ours == base:
        return theirs
    if theirs == base:
        return ours
    sides = (base, ours, theirs)
    if all(isinstance(side, dict) and side.keys() == base.keys() for side in sides):
        return {key: _with_both_additions(base[key], ours[key], theirs[key]) for key in base}
    if all(isinstance(side, list) and side[: len(base)] == base for side in sides):
        both = ours + theirs[len(base) :]
        names = [str(item.get("id", item)) if isinstance(item, dict) else str(item) for item in both[len(base) :]]
        if len(set(names)) == len(names):
            return both
    raise ValueError("the two sides conflict")


def _splice(base: str, ours: str, theirs: str) -> str | None:
    """Return `base` with our inserted text and then theirs, if both inserted one piece at the same place."""
    place = 0
    for letters in zip(base, ours, theirs, strict=False):
        if len(set(letters)) > 1:
            break
        place += 1
    tail = base[place:]
    if not (ours.endswith(tail) and theirs.endswith(tail)):
        return None
    return ours[: len(ours) - len(tail)] + theirs[place:]
