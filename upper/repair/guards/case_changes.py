"""How a case differs from its former self, other than by further checks that make it harder."""

from collections.abc import Hashable, Iterator

from pydantic import BaseModel

from upper.suite.model import AgentJudge, Case, Expect, FilesRule, Judge, Rule, RuleJudge, TextRule

HARMLESS_FIELDS = frozenset({"title", "description", "tag", "file", "line", "collect_artifacts"})
_NAMES = {"context": "fixtures", "timeout_seconds": "time limit", "max_turns": "turn limit"}


def case_changes(old: Case, new: Case) -> list[str]:
    """Each as a phrase that names the field, never its text."""
    changes = [
        f"changes the {_NAMES.get(name, name)}"
        for name in differing_fields(old, new)
        if name not in {*HARMLESS_FIELDS, "expect", "judges"}
        and not (name == "should_trigger" and old.should_trigger is None)
    ]
    return [*changes, *_expect_changes(old.expect, new.expect), *_judge_changes(old.judges, new.judges)]


def differing_fields(old: BaseModel, new: BaseModel) -> list[str]:
    return [name for name in type(old).model_fields if getattr(old, name) != getattr(new, name)]


def _expect_changes(old: Expect, new: Expect) -> Iterator[str]:
    for name in differing_fields(old, new):
        before, after = getattr(old, name), getattr(new, name)
        if before is None or before == []:
            continue
        if name == "must_contain_any":
            if set(before) != set(after):
                widened = set(after) > set(before)
                yield f"{'accepts a further keyword in' if widened else 'changes'} expect.{name}"
        elif name == "golden_file":
            if after is None or after.data != before.data:
                yield "changes the golden file"
        elif not isinstance(before, list) or any(item not in after for item in before):
            yield f"removes or changes a check of expect.{name}"


def _judge_changes(old: list[Judge], new: list[Judge]) -> Iterator[str]:
    for judge in old:
        rivals = [list(_changes_to(judge, other)) for other in new if other.type == judge.type]
        yield from min(rivals, key=len, default=[f"removes the {judge.type} judge"])


def _changes_to(old: Judge, new: Judge) -> Iterator[str]:
    if isinstance(old, RuleJudge) and isinstance(new, RuleJudge):
        for name, before, after in (("success", old.success, new.success), ("failure", old.failure, new.failure)):
            if _demands(before, name) - _demands(after, name):
                yield f"removes, changes or widens a {name} rule"
    elif isinstance(old, AgentJudge) and isinstance(new, AgentJudge):
        yield from _criteria_changes(old, new)
    else:
        yield from (f"changes the judge's {name}" for name in differing_fields(old, new) if name != "id")


def _demands(rules: list[Rule], side: str) -> set[Hashable]:
    """The rules as separate demands, such that having more of them can only make a case harder.

    A further `any` keyword is a way to pass a success rule, and a further `all` one a way to escape a failure rule.
    """
    demands: set[Hashable] = set()
    for rule in rules:
        if isinstance(rule, FilesRule) and side == "success":
            demands.update((rule.kind, path) for path in rule.paths)
        elif not isinstance(rule, TextRule):
            demands.add(rule.model_dump_json())
        elif side == "success":
            parts = [*(("all", word) for word in rule.all), *(("none", word) for word in rule.none)]
            demands.update((rule.kind, rule.turn, *part) for part in parts)
            demands.update([(rule.kind, rule.turn, frozenset(rule.any))] if rule.any else [])
        else:
            rest = (rule.kind, rule.turn, frozenset(rule.all), frozenset(rule.none))
            demands.update((*rest, word) for word in rule.any or [""])
    return demands


def _criteria_changes(old: AgentJudge, new: AgentJudge) -> Iterator[str]:
    more_criteria = len(new.criteria) > len(old.criteria)
    if set(old.criteria) - set(new.criteria):
        yield "removes or rewords a criterion"
    elif more_criteria and _may_miss(new) > _may_miss(old):
        yield f"adds criteria without raising pass_threshold, so {_may_miss(new)} may fail instead of {_may_miss(old)}"
    # Raising the threshold along with new criteria is how they are added without loosening.
    excused = {
        "id",
        "criteria",
        *(["pass_threshold"] if more_criteria and new.pass_threshold > old.pass_threshold else []),
    }
    yield from (f"changes the judge's {name}" for name in differing_fields(old, new) if name not in excused)


def _may_miss(judge: AgentJudge) -> int:
    total = len(judge.criteria)
    return sum((total - missed) / total >= judge.pass_threshold for missed in range(1, total + 1))
