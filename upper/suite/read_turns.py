"""The turns of a conversation."""

import re

from upper.suite.fields import Fields
from upper.suite.model import Capture, PostCondition, Turn
from upper.suite.patterns import compile_pattern

_CONDITIONS = "must_contain_all must_contain_any must_not_contain"


def read_turns(parent: Fields) -> list[Turn]:
    turns = []
    captured: set[str] = set()
    for entry in parent.sections("turns", "role content respond timeout_seconds post_condition capture"):
        entry.choice("role", ("user",))
        entry.need_one("content respond")
        turn = Turn(
            content=entry.text("content"),
            respond=entry.text("respond"),
            timeout_seconds=entry.integer("timeout_seconds") or None,
            post_condition=_post_condition(entry),
            capture=[_capture(capture) for capture in entry.sections("capture", "variable pattern jsonpath")],
        )
        for name in re.findall(r"\{\{(\w+)\}\}", turn.content or turn.respond or ""):
            if name not in captured:
                entry.warn(f"no earlier turn captures `{name}`, so this turn cannot be sent")
        captured.update(capture.variable for capture in turn.capture)
        turns.append(turn)
    return turns


def _post_condition(turn: Fields) -> PostCondition | None:
    if not turn.has("post_condition"):
        return None
    condition = turn.section("post_condition", f"{_CONDITIONS} on_fail")
    condition.need_any(_CONDITIONS)
    skips = condition.choice("on_fail", ("fail", "skip_remaining")) == "skip_remaining"
    return PostCondition(
        must_contain_all=condition.texts("must_contain_all"),
        must_contain_any=condition.texts("must_contain_any"),
        must_not_contain=condition.texts("must_not_contain"),
        on_fail="skip_remaining" if skips else "fail",
    )


def _capture(entry: Fields) -> Capture:
    variable, pattern, jsonpath = entry.required("variable"), entry.text("pattern"), entry.text("jsonpath")
    entry.need_one("pattern jsonpath")
    if variable and not variable.isidentifier():
        entry.error(f"`{variable}` cannot name a variable; use letters, digits and _", "variable")
    if jsonpath and not jsonpath.startswith("$"):
        entry.error("a `jsonpath` starts with $", "jsonpath")
    if pattern:
        with entry.source.loading.watching() as errors:
            entry.pattern(pattern, entry.line_of("pattern"))
        if not errors and (compiled := compile_pattern(pattern)).groups != 1 and "value" not in compiled.groupindex:
            entry.warn("a capture's pattern needs one group, or a group named `value`", "pattern")
    return Capture(variable=variable, pattern=pattern, jsonpath=jsonpath)
