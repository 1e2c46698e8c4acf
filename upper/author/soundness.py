"""Checks that prove little, found without running anything."""

from upper.evaluate.grading.checks import check_reply
from upper.suite.model import Case, RuleJudge, TextRule
from upper.suite.patterns import compile_pattern


def passes_for_nothing(case: Case) -> str | None:
    """The worthless reply that passes the whole case, if there is one."""
    if case.should_trigger is not None or not all(isinstance(judge, RuleJudge) for judge in case.judges):
        return None
    # A file that is there from the start is there whatever the agent does.
    given = case.context.files
    expect = case.expect.model_copy(
        update={
            "files_exist": [path for path in case.expect.files_exist if path not in given],
            "file_contains": [
                item for item in case.expect.file_contains if item.content.encode() not in given.get(item.path, b"")
            ],
        }
    )
    idle = case.model_copy(update={"expect": expect})
    for name, reply in (("an empty reply", ""), ("an echo of the prompt", _echo(case))):
        if all(check.passed is not False for check in check_reply(idle, reply)):
            return name
    return None


def weaknesses(case: Case) -> list[str]:
    """A check that forbids something passes on silence by nature, so it is flagged only when the whole case does."""
    if case.should_trigger is not None:
        return []
    if reply := passes_for_nothing(case):
        return [f"{reply} passes this case"]
    silent = {check.id for check in check_reply(case, "") if check.passed}
    echoed = [check.text for check in check_reply(case, _echo(case)) if check.passed and check.id not in silent]
    return [
        *(f"an empty reply passes the pattern {pattern}" for pattern in _matching_nothing(case)),
        *(f"an echo of the prompt passes the check: {text}" for text in echoed),
    ]


def _echo(case: Case) -> str:
    return "\n".join(case.inputs)


def _matching_nothing(case: Case) -> list[str]:
    rules = [rule for judge in case.judges if isinstance(judge, RuleJudge) for rule in judge.success]
    patterns = [p for rule in rules if isinstance(rule, TextRule) and rule.kind == "output_matches" for p in rule.all]
    return [pattern for pattern in patterns if compile_pattern(pattern).search("")]
