"""Three levels of test, cheapest first: the script tests, the instructions alone, then the real agent."""

from dataclasses import replace
from datetime import UTC, datetime

from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.request import TrialRequest
from upper.evaluate.run import (
    RunOptions,
    RunOutcome,
    keep_run,
    output_folder,
    plan_suite,
    run_plans,
    select_cases,
)
from upper.evaluate.script_tests import CASE_ID, run_script_tests
from upper.evaluate.subject import Subject
from upper.results.run import Run
from upper.skill.model import SKILL_FILE
from upper.suite.model import Case, Context, ExitCodeRule, RuleJudge, ScriptJudge, TextRule
from upper.system.errors import UpperError
from upper.system.events import Notice, activity, emit

_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".ts")


def run_staged(subject: Subject, options: TrialOptions, run: RunOptions, pool: TrialPool) -> list[Run]:
    """Stops after the first level that fails."""
    if run.iterations:
        raise UpperError("--staged writes one iteration for each level, so it cannot go with --iteration")
    cases = select_cases(subject.suite, run)
    last = plan_suite(subject, options, run, cases)
    folder, name = output_folder(subject, options, run), subject.skill.name
    blank = Run(skill_name=name, engine=CASE_ID, started=datetime.now(UTC), trials=[])
    with pool.budget.timed(), activity(f"{name}: script tests"):
        tests = run_script_tests(subject, options)
    runs = [keep_run(blank, [tests], folder)] if tests else []
    if not tests:
        emit(Notice(f"{name}: level 1 is skipped, since the skill has no script tests."))
    if RunOutcome.of(runs).ok and (plans := _second_level(subject, options, run, cases, last)):
        runs += run_plans(subject, plans, run, pool)
    if not RunOutcome.of(runs).ok:
        emit(Notice(f"{name}: a cheaper level failed, so the agent was not run."))
        return runs
    return runs + run_plans(subject, last, run, pool)


def needs_tools(case: Case) -> bool:
    if case.context != Context() or case.mcp_servers or case.collect_artifacts or case.should_trigger is not None:
        return True
    rules = [rule for judge in case.judges if isinstance(judge, RuleJudge) for rule in judge.success + judge.failure]
    scripted = any(isinstance(judge, ScriptJudge) for judge in case.judges)
    files = case.expect.files_exist or case.expect.file_contains
    return bool(scripted or files) or any(not isinstance(rule, TextRule | ExitCodeRule) for rule in rules)


def _second_level(
    subject: Subject, options: TrialOptions, run: RunOptions, cases: list[Case], last: list[list[TrialRequest]]
) -> list[list[TrialRequest]]:
    chosen = [case for case in cases if not needs_tools(case)]
    instructions = subject.installed.text(SKILL_FILE) or ""
    if all(requests[0].label == "prompt" for requests in last):
        why = "it would be the same as level 3"
    elif not chosen or any(path.endswith(_SCRIPTS) and path in instructions for path in subject.installed):
        why = "its cases need tools"
    else:
        alone = replace(options, engines=("prompt",), engine_kwargs={}, runtime="none")
        try:
            plans = plan_suite(subject, alone, run, chosen)
        except UpperError as error:
            why = str(error).rstrip(".")
        else:
            return [[request for request in plan if request.configuration == "with_skill"] for plan in plans]
    emit(Notice(f"{subject.skill.name}: level 2 is skipped: {why}."))
    return []
