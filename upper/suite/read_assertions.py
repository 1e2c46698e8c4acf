"""The assertions of an evals.json case: sentences for a judge, and the few forms that code can check."""

import re
from dataclasses import dataclass, field

from upper.skill.document import Node
from upper.suite.fields import Fields
from upper.suite.model import Rule, TextRule
from upper.suite.patterns import compile_pattern
from upper.suite.read_code_checks import MODIFIER_KEYS, OPERAND_KEYS, escaped, is_negated, read_code_check

CRITERIA_KEYS = "expectations assertions expected_behavior expected_behaviour criteria"
FORBIDDING_KEYS = "must_not should_not"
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
    for key in case.present(FORBIDDING_KEYS):
        alone = case.entries[key]
        texts = [alone.value] if isinstance(alone.value, str) else case.texts(key)
        found.criteria += [f"The agent does NOT do this: {text}" for text in texts]
    return found


def _structured(case: Fields, key: str, node: Node, found: Assertions) -> None:
    notes = f"{_WORDING_KEYS} {OPERAND_KEYS} {MODIFIER_KEYS} id trap type method weight notes"
    entry = Fields(case.source, node, key, "text description criteria pattern negate case_sensitive", notes)
    method = (entry.text("method") or entry.text("type") or "").strip().replace("-", "_")
    trigger = _TRIGGER_NAMES.get((entry.text("name") or "").replace("_", "-"))
    if trigger is not None:
        found.should_trigger = trigger != (_wanted(entry).lower() in ("no", "false"))
        return
    in_text = _OPERATOR.search(method) and not entry.present(OPERAND_KEYS)
    operand = (entry.text("text") or "").strip() if in_text else ""
    # More than a word may be a sentence about the check, and no reply contains that.
    word = operand if len(operand.split()) == 1 and operand.isascii() else ""
    # A script check names a file of the skill, not one that the agent must write.
    about_the_skill = method == "file_exists" and case.text("type") == "script-check"
    rules = [] if about_the_skill else read_code_check(entry, method, word)
    if rules:
        found.rules += rules
        return
    criterion = f"A check of the type `{method}`: {operand}" if operand else _criterion(entry, method)
    if is_negated(entry):
        criterion = f"The following is NOT so: {criterion}"
    found.criteria.append(criterion)


def _wanted(entry: Fields) -> str:
    for key in entry.present("expect value expected"):
        value = entry.entries[key].value
        return value if isinstance(value, str) else str(entry.data(key))
    return ""


def _criterion(entry: Fields, method: str) -> str:
    """Return the label with everything else that the assertion says, for a model to judge."""
    wanted = _wanted(entry)
    details = []
    if wanted.lower() not in ("", "yes", "true"):
        details.append(f"{method or 'expected'}: {wanted}")
    others = [key for key in entry.present(OPERAND_KEYS) if key not in ("expect", "value", "expected")]
    for key in others:
        details.append(f"{key}: {entry.data(key)}")
    if method and (others or (details and entry.has("value"))):
        entry.warn(f"upper cannot check this `{method}` by code, so a model judges it")
    if method and others:
        details.append(f"type: {method}")
    if not wanted and not others:
        entry.need_any(_WORDING_KEYS)
    wording = next((entry.text(name) for name in entry.present(_WORDING_KEYS)), None) or ""
    return f"{wording} ({'; '.join(details)})".strip() if details else wording.strip()


def read_shorthand(text: str) -> TextRule | None:
    """`contains 'a' or contains 'b'`, `does not contain 'a'`, `matches regex /a/`, `has at least 3 lines`."""
    if match := re.fullmatch(f"does not contain {_QUOTED}", text):
        return TextRule(kind="output_matches", none=[f"(?i){escaped(match[1] or match[2])}"])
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
        return _LITERAL_FORMS[match[1]].format(escaped(match[2] or match[3]))
    if match := re.fullmatch(r"has at least ([1-9][0-9]{0,2}) lines", text):
        return rf"\S(?:.*\n){{{int(match[1]) - 1}}}\s*\S"
    match = re.fullmatch(r"matches regex /((?:(?!/ or ).)+)/", text)
    return match[1] if match else ""
