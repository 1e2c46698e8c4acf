"""The checks that cost nothing: `expect`, and the rules of a `rule_based` judge."""

import json
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from upper.evaluate.artifacts import files_in
from upper.evaluate.grading.observed import Observed as Observed
from upper.evaluate.grading.pattern_checks import pattern_check
from upper.evaluate.grading.text_checks import Text, check, quoted
from upper.results.trial import Check
from upper.suite.model import (
    Case,
    ExitCodeRule,
    Expect,
    FileContains,
    FilesRule,
    PatternRule,
    Rule,
    RuleJudge,
    TextRule,
    ToolRule,
)
from upper.suite.tool_names import spellings
from upper.system.secrets import redact
from upper.system.text import MAX_TEXT_BYTES, clip, decode

_LISTED = 20


def check_reply(case: Case, reply: str) -> list[Check]:
    """The free checks, against a bare reply and an empty workspace."""
    return free_checks(case, Observed(reply))


def free_checks(case: Case, seen: Observed) -> list[Check]:
    checks = [item for group in expect_checks(case.expect, seen).values() for item in group]
    for judge in case.judges:
        if isinstance(judge, RuleJudge):
            checks += [item for rule in judge.failure for item in failure_checks(rule, seen)]
            checks += [item for rule in judge.success for item in rule_checks(rule, seen)]
    return distinct(checks)


def distinct(checks: Sequence[Check]) -> list[Check]:
    return list({item.id: item for item in checks}.values())


def expect_checks(expect: Expect, seen: Observed) -> dict[str, list[Check]]:
    """By the kinds that are configured, in skill-up's order."""
    reply = Text("the reply", seen.reply)
    kinds = {
        "must_contain": reply.checks(every=expect.must_contain),
        "must_contain_any": reply.checks(some=expect.must_contain_any),
        "must_not_contain": reply.checks(none=expect.must_not_contain),
        "exit_code": [] if expect.exit_code is None else [_exit_code(expect.exit_code, seen)],
        "files_exist": [_exists(name, seen) for name in expect.files_exist],
        "files_not_exist": [_absent(name, seen) for name in expect.files_not_exist],
        "golden_file": [reply.equals(expect.golden_file)] if expect.golden_file else [],
        "file_contains": [_file_contains(wanted, seen) for wanted in expect.file_contains],
    }
    return {kind: checks for kind, checks in kinds.items() if checks}


def rule_checks(rule: Rule, seen: Observed) -> list[Check]:
    """The rule holds if all of these pass."""
    if isinstance(rule, PatternRule):
        return [pattern_check(rule, seen)]
    if isinstance(rule, ExitCodeRule):
        return [_exit_code(rule.code, seen)]
    if isinstance(rule, FilesRule):
        return [(_exists if rule.kind == "files_exist" else _absent)(name, seen) for name in rule.paths]
    checks = (
        _text_of(rule, seen).checks(rule.all, rule.any, rule.none)
        if isinstance(rule, TextRule)
        else [_tool(rule, seen)]
    )
    if rule.turn is None or rule.turn in seen.completed_turns:
        return checks
    why = f"Turn {rule.turn} was not completed."
    if not seen.completed_turns:
        why += " A rule about a turn needs `input.turns` and an engine that can resume."
    return [item.model_copy(update={"passed": False, "evidence": why}) for item in checks]


def failure_checks(rule: Rule, seen: Observed) -> list[Check]:
    """These all pass if the rule does not hold."""
    if isinstance(rule, TextRule) and rule.turn is None and (words := _each_forbidden(rule)):
        return _text_of(rule, seen).checks(none=words)
    parts = rule_checks(rule, seen)
    text = "it is not so that " + " and ".join(part.text for part in parts)
    if all(part.passed for part in parts):
        return [check(text, False, "The forbidden thing happened. " + " ".join(part.evidence for part in parts))]
    if isinstance(rule, TextRule | ToolRule) and rule.turn is not None and rule.turn not in seen.completed_turns:
        return [check(text, True, f"The rule cannot hold. {parts[0].evidence}")]
    return [check(text, True, "It did not happen.")]


def _each_forbidden(rule: TextRule) -> list[str]:
    """The words of a rule that any one of them makes hold."""
    alone = not rule.none and (not rule.all or (len(rule.all) == 1 and not rule.any))
    return [*rule.all, *rule.any] if alone else []


def _text_of(rule: TextRule, seen: Observed) -> Text:
    if rule.turn is None:
        return Text("the reply", seen.reply, by_pattern=rule.kind == "output_matches")
    return Text(f"the reply of turn {rule.turn}", seen.completed_turns.get(rule.turn, ""))


def _exit_code(code: int, seen: Observed) -> Check:
    return check(f"the exit code is {code}", seen.exit_code == code, f"The exit code was {seen.exit_code}.")


def _exists(name: str, seen: Observed) -> Check:
    found = seen.path(name) is not None
    return check(f"the file {name} exists", found, f"{name} exists." if found else _missing(name, seen))


def _absent(name: str, seen: Observed) -> Check:
    found = seen.path(name) is not None
    evidence = f"{name} exists, and must not." if found else f"{name} is absent."
    return check(f"the file {name} does not exist", not found, evidence)


def _missing(name: str, seen: Observed) -> str:
    names = [found for found, _ in islice(files_in(seen.workspace), _LISTED + 1)] if seen.workspace else []
    listing = ", ".join(names[:_LISTED]) + (", ..." if len(names) > _LISTED else "")
    return f"{name} does not exist. The workspace holds: {listing or 'nothing'}"


def _file_contains(wanted: FileContains, seen: Observed) -> Check:
    name, path = f"the file {wanted.path}", seen.path(wanted.path)
    unread = Text(name, "").has(wanted.content)
    if path is None:
        return unread.model_copy(update={"evidence": _missing(wanted.path, seen)})
    try:
        if path.is_symlink() or not path.is_file():
            return unread.model_copy(update={"evidence": f"{wanted.path} is not a plain file in the workspace."})
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES)
    except OSError as error:
        return unread.model_copy(update={"evidence": f"{wanted.path} cannot be read: {error.strerror}."})
    decoded = None if wanted.content.encode(errors="replace") in data else decode(data)
    return Text(name, decoded[0] if decoded else data.decode(errors="replace")).has(wanted.content)


def _tool(rule: ToolRule, seen: Observed) -> Check:
    entries = [entry for entry in seen.transcript if entry.role == "tool_call" and rule.turn in (None, entry.turn)]
    calls = [entry.tool_call for entry in entries if entry.tool_call]
    named, matching = [], []
    for call in calls:
        forms = [form.arguments for form in spellings(call) if form.name == rule.name]
        named += forms[:1]
        matching += [given for given in forms if _has_arguments(given, rule.args)][:1]
    wanted, when = rule.kind != "tool_not_called_in_turn", f" in turn {rule.turn}" if rule.turn else ""
    arguments = f" with {_json(rule.args)}" if rule.args else ""
    text = f"the tool {quoted(rule.name)} is {'' if wanted else 'not '}called{arguments}{when}"
    if named:
        evidence = f"{rule.name} was called{when} with {clip(redact('; '.join(map(_json, matching or named))), 600)}."
    else:
        others = ", ".join(dict.fromkeys(call.name for call in calls))
        evidence = f"{rule.name} was not called{when}. Tools called: {others or 'none'}."
    return check(text, bool(matching) == wanted, evidence)


def _has_arguments(given: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(key in given and _same(given[key], wanted[key]) for key in wanted)


def _same(left: Any, right: Any) -> bool:
    """Equal as JSON, where true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
