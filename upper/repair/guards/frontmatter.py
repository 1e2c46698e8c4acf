"""Settings in the frontmatter that a patch drops or changes. No case is likely to notice them."""

import re
from typing import Any

from upper.repair.git.links import skill_text
from upper.repair.guards.change import Change, Refusal
from upper.skill.read import parse_skill

# With the value that a host assumes when the key is absent.
_SWITCHES = {"disable-model-invocation": "false", "user-invocable": "true"}
_GUARDED = {
    "disable-model-invocation": "whether an agent may start the skill by itself",
    "user-invocable": "whether the user may start the skill",
    "allowed-tools": "which tools run without the user's permission",
    "disallowed-tools": "which tools the skill may not use",
    "hooks": "which commands the host runs by itself",
}
_WORDING = frozenset({"name", "description", "when_to_use", "argument-hint", "version"})
_TOOL = re.compile(r"[\w*-]+(?:\([^)]*\))?")


def setting_refusal(change: Change) -> Refusal | None:
    """`invalid_skill`, for a setting that says who may start the skill or what it may do unasked."""
    old, new = _frontmatters(change)
    for key, meaning in _GUARDED.items():
        if _needs_consent(key, old.get(key), new.get(key)):
            detail = (
                f"The patch {_verb(key, old, new)} `{key}` in the frontmatter, which decides {meaning}. "
                "Only the user can allow that. Unless this setting is the fault, leave it as it was."
            )
            return Refusal("invalid_skill", detail, needs_approval=True)
    return None


def setting_flags(change: Change) -> list[str]:
    old, new = _frontmatters(change)
    flags = []
    for key in {**old, **new}:
        is_reworded = key in _WORDING and key in new
        if not is_reworded and old.get(key) != new.get(key):
            flags.append(f"{_verb(key, old, new)} `{key}` in the frontmatter")
    return flags


def _frontmatters(change: Change) -> tuple[dict[str, Any], dict[str, Any]]:
    old = parse_skill(skill_text(change.old) or "", change.folder_name)
    new = parse_skill(skill_text(change.new) or "", change.folder_name)
    return old.frontmatter, new.frontmatter


def _needs_consent(key: str, old: object, new: object) -> bool:
    if key in _SWITCHES:
        return _switch(key, old) != _switch(key, new)
    if key == "allowed-tools":
        return bool(_tools(new) - _tools(old)) or (bool(old) and not new)
    if key == "disallowed-tools":
        return bool(_tools(old) - _tools(new))
    return old != new


def _switch(key: str, value: object) -> str:
    if value is None:
        return _SWITCHES[key]
    return str(value).lower()


def _tools(value: object) -> set[str]:
    """Hosts take a list, or a text with commas or spaces."""
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return set(_TOOL.findall(str(value or "")))


def _verb(key: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    if key not in new:
        return "drops"
    if key not in old:
        return "adds"
    return "changes"
