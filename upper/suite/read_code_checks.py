"""An assertion of an evals.json that is an object, where it says enough for code to check it."""

import re
from dataclasses import dataclass

from upper.suite.fields import Fields
from upper.suite.model import FilesRule, GlobRule, MatchRule, Rule, TextRule, View
from upper.system.text import SWITCH_WORDS

_VALUE_KEYS = "expect value expected values phrase phrases substring keyword keywords"
_PATTERN_KEYS = "pattern regex patterns"
_PATH_KEYS = "path file"
_NEGATION_KEYS = "negate negated invert not"
OPERAND_KEYS = f"{_VALUE_KEYS} {_PATTERN_KEYS} {_PATH_KEYS}"
MODIFIER_KEYS = f"{_NEGATION_KEYS} case_sensitive case_insensitive ignore_case flags"

_NEGATIONS = {"not", "no", "absent", "absence", "excludes", "forbidden", "missing"}
# What is left of a type's name without these words says what it does: `output_does_not_contain_phrase`.
_FILLERS = {"does", "must", "should", "output", "response", "reply", "text", "string", "phrase", "content", "check"}
_FILLERS |= {"file", "all", "any", "with", "present"}
_OPERATIONS = {
    **dict.fromkeys(
        ("", "contains", "contain", "icontains", "includes", "include", "substring", "keyword"), "contains"
    ),
    **dict.fromkeys(("regex", "matches", "pattern"), "regex"),
    **dict.fromkeys(("exists", "exist", "created"), "exists"),
    "starts": "starts",
    "ends": "ends",
    "equals": "equals",
}
_ANCHORED = {"starts": r"^\s*{}", "ends": r"{}\s*$", "equals": r"^\s*{}\s*$"}


@dataclass(frozen=True)
class _Type:
    operation: str
    negated: bool
    words: set[str]


def escaped(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def is_negated(entry: Fields) -> bool:
    return any(entry.flag(key) for key in entry.present(_NEGATION_KEYS))


def read_code_check(entry: Fields, method: str, word: str = "") -> list[Rule]:
    """Return no rule if only a model can judge it. `word` is a `text` that may serve as the value."""
    kind = _type_of(method)
    if kind is None:
        return []
    has_pattern = bool(entry.present(_PATTERN_KEYS))
    path = _path(entry)
    negated = kind.negated != is_negated(entry)
    value_keys = _VALUE_KEYS
    if has_pattern or (path and kind.operation == "exists"):
        # The value then says only whether it should hold.
        negated = negated != _expects_no(entry)
        value_keys = _PATTERN_KEYS
    values = _values(entry, value_keys)
    if word and kind.operation not in _ANCHORED:
        values = [word]
    if kind.operation == "exists" and not (path and has_pattern):
        return [_existence(entry, name, negated) for name in ([path] if path else values)]
    if not values or not (has_pattern or _states_an_operation(kind, path)):
        return []
    if "file" in kind.words and not path:
        return []
    is_pattern = has_pattern or kind.operation == "regex"
    if has_pattern and method in ("contains", "not_contains") and values != list(map(escaped, values)):
        entry.warn("`pattern` is read as a regular expression; for plain text, write `value`", "pattern")
    flags = _flags(entry, kind)
    if is_pattern or flags or path or kind.operation in _ANCHORED:
        form = _ANCHORED.get(kind.operation, "{}")
        values = [flags + form.format(value if is_pattern else escaped(value)) for value in values]
        values = [entry.pattern(value, entry.line) for value in values]
        is_pattern = True
    if path:
        return _in_file(path, values, negated, "any" in kind.words)
    return [_in_reply(values, is_pattern, negated, "any" in kind.words)]


def _type_of(method: str) -> _Type | None:
    words = set(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", method).lower().split("_")) - {""}
    operations = {_OPERATIONS.get(word) for word in words - _NEGATIONS - _FILLERS - {"match"}}
    if "regex" in operations:
        operations.discard("contains")
    if None in operations or len(operations) > 1:
        return None
    return _Type(next(iter(operations), None) or "", bool(words & _NEGATIONS), words)


def _states_an_operation(kind: _Type, path: str) -> bool:
    """`{"type": "content", "value": "a short summary"}` may describe the reply rather than quote it."""
    return bool(kind.operation) or kind.negated or (bool(path) and "content" in kind.words)


def _path(entry: Fields) -> str:
    keys = entry.present(_PATH_KEYS)
    return (entry.workspace_path(keys[0]) or "") if keys else ""


def _values(entry: Fields, keys: str) -> list[str]:
    for key in entry.present(keys):
        node = entry.entries[key]
        if isinstance(node.value, list):
            return entry.texts(key)
        if isinstance(node.value, str) and node.value and not isinstance(node.data(), bool):
            return [node.value]
    return []


def _expects_no(entry: Fields) -> bool:
    stated = (str(entry.data(key)).lower() for key in entry.present("expect expected value"))
    return any(SWITCH_WORDS.get(word) is False for word in stated)


def _flags(entry: Fields, kind: _Type) -> str:
    letters = set(entry.text("flags") or "") - {"g", "u"}
    if not letters <= set("ims"):
        entry.error("`flags` takes the letters i, m and s", "flags")
    if entry.flag("case_sensitive") is False or entry.flag("case_insensitive") or entry.flag("ignore_case"):
        letters.add("i")
    if "icontains" in kind.words:
        letters.add("i")
    return f"(?{''.join(sorted(letters & set('ims')))})" if letters & set("ims") else ""


def _existence(entry: Fields, path: str, negated: bool) -> Rule:
    path = entry.within_workspace("expect", path, entry.line)
    if "*" in path:
        return GlobRule(glob=path, exists=not negated)
    return FilesRule(kind="files_not_exist" if negated else "files_exist", paths=[path])


def _in_file(path: str, patterns: list[str], negated: bool, one_is_enough: bool) -> list[Rule]:
    if one_is_enough:
        patterns = ["|".join(f"(?:{pattern})" for pattern in patterns)]
    view = View(source="file", path=path)
    return [MatchRule(pattern=pattern, view=view, count=0 if negated else None) for pattern in patterns]


def _in_reply(values: list[str], is_pattern: bool, negated: bool, one_is_enough: bool) -> TextRule:
    rule = TextRule(kind="output_matches" if is_pattern else "output_contains")
    if negated:
        return rule.model_copy(update={"none": values})
    return rule.model_copy(update={"any" if one_is_enough else "all": values})
