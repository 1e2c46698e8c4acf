"""The assertions of an evals.json case: sentences for a judge, and the few forms that code can check."""

import re
from dataclasses import dataclass, field

from upper.skill.document import Node
from upper.suite.fields import Fields
from upper.suite.model import FilesRule, Rule, TextRule
from upper.suite.patterns import compile_pattern

CRITERIA_KEYS = "expectations assertions expected_behavior expected_behaviour criteria"
_WORDING_KEYS = "text description criteria assertion check name"
_QUOTED = r"""(?:'([^']+)'|"([^"]+)")"""
_LITERAL_FORMS = {"contains": r"(?i){}", "starts with": r"^\s*{}", "ends with": r"{}\s*$"}
# Types of which `text` is the operand, as opposed to labels such as `qualitative`.
_OPERATOR = re.compile(r"contain|regex|match|exist|equal|_with|clude|absen|forbid|(?:^|_)not?(?:_|$)", re.IGNORECASE)
_TRIGGER_NAMES = {"should-trigger": True, "should-not-trigger": False}


@dataclass
class Assertions:
    criteria: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    should_trigger: bool | None = None


def read_assertions(case: Fields) -> Assertions:
    found = Assertions()
    for key in case.present(CRITERIA_KEYS):
        alone = case.entries[key]
        for node in [alone] if isinstance(alone.value, str) else case.items(key):
            if isinstance(node.value, dict):
                _structured(case, key, node, found)
            elif not (text := case.scalar(key, node) or "").strip() or node.is_null:
                case.source.report("error", f"{case.name(key)} has a blank entry", node.line)
            elif key == "assertions" and (rule := read_shorthand(text.strip())):
                found.rules.append(rule)
            else:
                found.criteria.append(text)
    return found


def _structured(case: Fields, key: str, node: Node, found: Assertions) -> None:
    notes = f"{_WORDING_KEYS} id trap type method expect value weight notes"
    entry = Fields(case.source, node, key, "text description criteria", notes)
    method = (entry.text("method") or entry.text("type") or "").replace("-", "_")
    target = next((entry.entries[name].value for name in entry.present("expect value")), "")
    wanted = target if isinstance(target, str) else str(entry.data("expect") or entry.data("value"))
    trigger = _TRIGGER_NAMES.get((entry.text("name") or "").replace("_", "-"))
    in_text = _OPERATOR.search(method) and not entry.present("expect value")
    operand = (entry.text("text") or "").strip() if in_text else ""
    if len(operand.split()) == 1 and operand.isascii():
        # More than a word may be a sentence about the check, and no reply contains that.
        target = operand
    if trigger is not None:
        found.should_trigger = trigger != (wanted.lower() in ("no", "false"))
    elif isinstance(target, str) and target and (rule := _by_method(case, entry, method, target)):
        found.rules.append(rule)
    elif operand:
        found.criteria.append(f"A check of the type `{method}`: {operand}")
    else:
        if not wanted:
            entry.need_any(_WORDING_KEYS)
        wording = next((entry.text(name) for name in entry.present(_WORDING_KEYS)), None) or ""
        detail = f" ({method or 'expected'}: {wanted})" if wanted.lower() not in ("", "yes", "true") else ""
        found.criteria.append(f"{wording}{detail}".strip())


def _by_method(case: Fields, entry: Fields, method: str, target: str) -> Rule | None:
    if method == "contains":
        return TextRule(kind="output_contains", all=[target])
    if method == "not_contains":
        return TextRule(kind="output_contains", none=[target])
    if method == "regex":
        return TextRule(kind="output_matches", all=[entry.pattern(target, entry.line)])
    # A script check names a file of the skill, not one that the agent must write.
    if method == "file_exists" and case.text("type") != "script-check":
        return FilesRule(kind="files_exist", paths=[entry.within_workspace("expect", target, entry.line)])
    return None


def read_shorthand(text: str) -> TextRule | None:
    """`contains 'a' or contains 'b'`, `does not contain 'a'`, `matches regex /a/`, `has at least 3 lines`."""
    if match := re.fullmatch(f"does not contain {_QUOTED}", text):
        return TextRule(kind="output_matches", none=[f"(?i){_escaped(match[1] or match[2])}"])
    patterns = [pattern] if (pattern := _pattern(text)) else [_pattern(part) for part in text.split(" or ")]
    if not all(patterns):
        return None
    try:
        for pattern in patterns:
            compile_pattern(pattern)
    except ValueError:
        return None
    return (
        TextRule(kind="output_matches", any=patterns) if patterns[1:] else TextRule(kind="output_matches", all=patterns)
    )


def _pattern(text: str) -> str:
    if match := re.fullmatch(f"({'|'.join(_LITERAL_FORMS)}) {_QUOTED}", text):
        return _LITERAL_FORMS[match[1]].format(_escaped(match[2] or match[3]))
    if match := re.fullmatch(r"has at least ([1-9][0-9]{0,2}) lines", text):
        return rf"\S(?:.*\n){{{int(match[1]) - 1}}}\s*\S"
    match = re.fullmatch(r"matches regex /((?:(?!/ or ).)+)/", text)
    return match[1] if match else ""


def _escaped(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
