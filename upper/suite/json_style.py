"""Write a case's checks and input files the way an evals.json already writes them."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from upper.skill.document import Node
from upper.suite.model import Asset, FilesRule, Rule, RuleJudge, TextRule
from upper.suite.read_assertions import read_shorthand
from upper.suite.write_case import NewFiles, is_plain_text

_METHODS = ("contains", "not_contains", "regex", "file_exists")
_WORDING_KEYS = ("text", "description", "criteria", "assertion", "check")


def listed_under(key: str, cases: Sequence[Node]) -> list[Any]:
    """Return all that the cases list under this key."""
    found = []
    for case in cases:
        listing = case.get(key)
        if listing and isinstance(listing.value, list):
            found += listing.data()
    return found


def criteria_entries(criteria: Sequence[str], key: str, examples: Sequence[Any]) -> list[Any]:
    """Return the criteria as strings or as objects, whichever the examples are."""
    objects = [example for example in examples if isinstance(example, dict)]
    model = next((example for example in objects if set(example) & set(_WORDING_KEYS)), {})
    entries: list[Any] = []
    for number, text in enumerate(criteria, 1):
        # Under `assertions`, a bare string may read as a shorthand check.
        may_be_misread = key == "assertions" and read_shorthand(text.strip())
        if not model and not may_be_misread and (examples or key != "assertions"):
            entries.append(text)
            continue
        entry: dict[str, Any] = {}
        if "id" in model:
            entry["id"] = number if isinstance(model["id"], int) else f"check-{number}"
        wording_key = next((name for name in _WORDING_KEYS if name in model), "text")
        if "name" in model:
            entry["name"] = f"check-{number}"
        entries.append({**entry, wording_key: text})
    return entries


def rule_entries(judge: RuleJudge, examples: Sequence[Any]) -> list[Any] | None:
    """Return the rules as `assertions`, or None if the examples have no such checks or cannot express them all."""
    if judge.failure or not judge.success:
        return None
    parts = [part for rule in judge.success for part in _parts(rule)]
    if any(isinstance(example, str) and read_shorthand(example.strip()) for example in examples):
        texts = [_as_shorthand(method, values) for method, values in parts]
        return texts if all(read_shorthand(text) for text in texts) else None
    for example in examples:
        if isinstance(example, dict) and example.get("method", example.get("type")) in _METHODS:
            return _as_objects(parts, example)
    return None


def _parts(rule: Rule) -> list[tuple[str, list[str]]]:
    """Split a rule into checks, each a method and the values of which one is enough."""
    if isinstance(rule, FilesRule) and rule.kind == "files_exist":
        return [("file_exists", [path]) for path in rule.paths]
    if not isinstance(rule, TextRule) or rule.turn is not None:
        return [("other", [])]
    method = "regex" if rule.kind == "output_matches" else "contains"
    parts = [(method, [text]) for text in rule.all]
    if rule.any:
        parts.append((method, rule.any))
    return parts + [(f"not_{method}", [text]) for text in rule.none]


def _as_shorthand(method: str, values: list[str]) -> str:
    forms = {"contains": "contains '{}'", "not_contains": "does not contain '{}'", "regex": "matches regex /{}/"}
    if method not in forms:
        return ""
    return " or ".join(forms[method].format(value) for value in values)


def _as_objects(parts: list[tuple[str, list[str]]], example: dict[str, Any]) -> list[Any] | None:
    method_key = "method" if "method" in example else "type"
    value_key = "expect" if "expect" in example else "value"
    entries = []
    for number, (method, values) in enumerate(parts, 1):
        if method not in _METHODS or len(values) != 1:
            return None
        name = {"name": f"{method}-{number}"} if "name" in example else {}
        entries.append({**name, method_key: method, value_key: values[0]})
    return entries


def stored_inputs(
    case_id: str, prompt: str, inputs: Mapping[str, bytes], examples: Sequence[Any], files: NewFiles
) -> tuple[list[str], dict[str, bytes]]:
    """Return the paths to list under `files`, and the inputs that cannot be given by a path.

    A file that is listed by its path also lands at the top of the workspace, if the prompt gives only its name.
    """
    listed = []
    rest = dict(inputs)
    for path, data in inputs.items():
        name = PurePosixPath(path).name
        if files.holds(path, data) and path.startswith(f"{files.folder}/") and inputs.get(name, data) == data:
            listed.append(path)
            del rest[path]
            if name in prompt and path not in prompt:
                rest.pop(name, None)
    paths = [example for example in examples if isinstance(example, str)]
    for name, data in list(rest.items()):
        if (paths or not is_plain_text(data)) and "/" not in name and name in prompt:
            listed.append(files.asset(Asset(path=f"{files.folder}/files/{case_id}/{name}", data=data)))
            del rest[name]
    return listed, rest
