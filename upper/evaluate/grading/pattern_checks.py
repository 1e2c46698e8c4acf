"""The rules that match patterns: in any part of the work, in tool calls, and in the names of files."""

from typing import Any

from upper.evaluate.artifacts import files_in
from upper.evaluate.grading.observed import Observed
from upper.evaluate.grading.text_checks import check, excerpt, quoted
from upper.evaluate.grading.views import compact_json, view_name, view_text
from upper.results.trial import Check
from upper.suite.model import CallCountRule, CallInputRule, CallOrderRule, CallPattern, GlobRule, MatchRule, PatternRule
from upper.suite.patterns import count_matches, glob_matches
from upper.suite.tool_names import spellings
from upper.suite.transcript import ToolUse
from upper.system.text import plural

_JSON_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}


def pattern_check(rule: PatternRule, seen: Observed) -> Check:
    if isinstance(rule, MatchRule):
        return _matches(rule, seen)
    if isinstance(rule, CallCountRule):
        return _call_count(rule, seen)
    if isinstance(rule, CallOrderRule):
        return _call_order(rule, seen)
    if isinstance(rule, CallInputRule):
        return _call_input(rule, seen)
    return _glob(rule, seen)


def _matches(rule: MatchRule, seen: Observed) -> Check:
    name = view_name(rule.view)
    shown = f"/{rule.pattern}/{rule.javascript_flags or ''}"
    text = f"{name} matches {shown}"
    if rule.count == 0:
        text = f"{name} does not match {shown}"
    elif rule.count:
        text += f" exactly {plural(rule.count, 'time')}"
    searched = view_text(rule.view, seen)
    if searched is None:
        return check(text, False, f"There is no file {rule.view.path}.")
    found = count_matches(rule.pattern, rule.javascript_flags, searched)
    passed = found > 0 if rule.count is None else found == rule.count
    evidence = f"Found {shown} {plural(found, 'time')}."
    if not passed:
        evidence += f" It reads: {excerpt(searched)}"
    return check(text, passed, evidence)


def _call_count(rule: CallCountRule, seen: Observed) -> Check:
    count = len(_positions(rule.call, seen))
    if rule.most == 0:
        often = "not called"
    elif rule.most is None:
        often = f"called at least {plural(rule.least, 'time')}"
    else:
        often = f"called from {rule.least} to {plural(rule.most, 'time')}"
    passed = rule.least <= count and (rule.most is None or count <= rule.most)
    evidence = f"It was called {plural(count, 'time')}. {_tools_called(seen)}"
    return check(f"{_described(rule.call)} is {often}", passed, evidence)


def _call_order(rule: CallOrderRule, seen: Observed) -> Check:
    text = f"{_described(rule.before)} is called before {_described(rule.after)}"
    before = _positions(rule.before, seen)
    after = _positions(rule.after, seen)
    return check(text, bool(before and after) and before[0] < after[0], _tools_called(seen))


def _call_input(rule: CallInputRule, seen: Observed) -> Check:
    if rule.json_type:
        demand = f"is of the type {rule.json_type}"
    elif rule.pattern:
        demand = f"matches /{rule.pattern}/{rule.flags}"
    else:
        demand = f"is {' or '.join(map(quoted, rule.values))}"
    text = f"`{rule.key}` in every call of the tool {quoted(rule.tool)} {demand}"
    for call in _calls(seen):
        if call.name == rule.tool and not _is_allowed(rule, call.arguments):
            return check(text, False, f"It was called with {excerpt(compact_json(call.arguments))}.")
    return check(text, True, "No call broke this condition.")


def _is_allowed(rule: CallInputRule, arguments: dict[str, Any]) -> bool:
    value: Any = arguments
    for key in rule.key.split("."):
        if not isinstance(value, dict) or key not in value:
            return False
        value = value[key]
    if rule.json_type:
        return _JSON_TYPES.get(type(value)) == rule.json_type
    written = value if isinstance(value, str) else compact_json(value)
    if rule.pattern:
        return count_matches(rule.pattern, rule.flags, written) > 0
    return written in rule.values


def _glob(rule: GlobRule, seen: Observed) -> Check:
    names = list(seen.created_files)
    if seen.workspace and not rule.only_created:
        names = [name for name, _ in files_in(seen.workspace)]
    matching = [name for name in names if glob_matches(name, [rule.glob])]
    state = "is created" if rule.only_created else "exists"
    text = f"{'a' if rule.exists else 'no'} file that matches {rule.glob} {state}"
    evidence = f"The files are: {excerpt(', '.join(matching or names))}" if names else "There are no such files."
    return check(text, bool(matching) == rule.exists, evidence)


def _calls(seen: Observed) -> list[ToolUse]:
    return [entry.tool_call for entry in seen.transcript if entry.tool_call]


def _tools_called(seen: Observed) -> str:
    return f"Tools called, in order: {excerpt(', '.join(call.name for call in _calls(seen)) or 'none')}."


def _positions(wanted: CallPattern, seen: Observed) -> list[int]:
    return [position for position, call in enumerate(_calls(seen)) if _is_call(wanted, call)]


def _is_call(wanted: CallPattern, call: ToolUse) -> bool:
    inputs = [form.arguments for form in spellings(call) if form.name == wanted.tool]
    if inputs and wanted.plugin and "skill" in call.arguments:
        # A trial installs the plugin's skills one by one, so their names lack its prefix.
        inputs.append({**call.arguments, "skill": f"{wanted.plugin}:{call.arguments['skill']}"})
    return any(count_matches(wanted.input_match, "", compact_json(given)) for given in inputs)


def _described(call: CallPattern) -> str:
    if call.input_match:
        return f"the tool {quoted(call.tool)} with an input that matches /{call.input_match}/"
    return f"the tool {quoted(call.tool)}"
