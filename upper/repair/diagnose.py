"""`diagnose`: group a result's failures by cause. Code settles what it can; a model, if there is one, the rest."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from upper.evaluate.budget import Budget, MeteredModel
from upper.evaluate.options import TrialOptions
from upper.evaluate.run import run_suite
from upper.evaluate.script_tests import CASE_ID as SCRIPT_TESTS
from upper.evaluate.script_tests import run_script_tests
from upper.evaluate.subject import Subject
from upper.models.protocol import Model, ModelError
from upper.models.select import open_model
from upper.models.structured import ask
from upper.repair.briefing import failure_of
from upper.repair.causes import Failure, group_failures
from upper.repair.earlier import add_earlier_results, case_of, changed_since, recent_results
from upper.repair.fix import with_fixer
from upper.repair.fixers.investigating import inline_files
from upper.repair.git.user_files import remember_secrets_in
from upper.repair.history import CaseHistory
from upper.repair.lifecycle import Where, subject_on
from upper.repair.run import history_to_read
from upper.repair.version import lint_errors_of, plan_of
from upper.results.read import read_run, recent_runs
from upper.results.repair import Diagnosis, Spent
from upper.results.run import Run
from upper.results.state import state_dir
from upper.results.trial import Trial
from upper.skill.find import SkillLocation
from upper.skill.lint import Finding
from upper.system.errors import UpperError
from upper.system.events import Notice, activity, emit, warn
from upper.system.prompts import render
from upper.system.text import clip

_CASES_A_CALL = 12
_REPLY_CHARACTERS = 1500


class FailedCase(BaseModel):
    """What a person or a host agent needs in order to write the patch."""

    case: str
    file: str
    prompt: str
    response: str
    failed_checks: list[str]
    error: str
    skill_loaded: bool | None


class Diagnosed(BaseModel):
    causes: list[Diagnosis]
    failures: list[FailedCase] = []
    spent: Spent = Spent()


class _Answer(BaseModel):
    causes: list[Diagnosis]


def diagnose_skill(
    location: SkillLocation,
    options: TrialOptions,
    *,
    result: Path | None = None,
    on: Where | None = None,
    no_model: bool = False,
    budget: Budget | None = None,
) -> Diagnosed:
    """Runs the suite first if no result describes the skill as it is."""
    subject, budget = subject_on(location, on, options), budget or Budget()
    remember_secrets_in(subject.installed.select(lambda path: ".env" in path and "example" not in path))
    options = options if no_model else with_fixer(options)
    failures = _failures(subject, location, options, result, budget)
    lint_errors = lint_errors_of(subject.files, subject.home)
    groups = group_failures(subject, failures, lint_errors)
    causes = [group.diagnosis() for group in groups if group.hint.settled or group.hint.cause == "flaky"]
    open_groups = [group for group in groups if group.diagnosis() not in causes]
    fixer = options.fixer if open_groups and not no_model else None
    model = MeteredModel(open_model(fixer), budget) if fixer else None
    if model and not model.small:
        with budget.timed():
            causes += _ask(model, subject, [one for group in open_groups for one in group.failures], lint_errors)
    explained = {case for cause in causes for case in cause.cases}
    for group in open_groups:
        left = [failure for failure in group.failures if failure.trial.case_id not in explained]
        for part in [left] if group.alike else [[failure] for failure in left]:
            causes += [found.diagnosis() for found in group_failures(subject, part, lint_errors)]
    return Diagnosed(causes=causes, failures=[_failed_case(failure) for failure in failures], spent=budget.spent)


def _failures(
    subject: Subject, location: SkillLocation, options: TrialOptions, result: Path | None, budget: Budget
) -> list[Failure]:
    """Return what fails in the named result, or else in all that is known of the skill as it is."""
    if result:
        return _failures_among(subject, read_run(result).primary)
    state = state_dir(subject.home, options.state_dir)
    tests = _failing_script_tests(subject, options, state)
    if tests:
        return _failures_among(subject, [tests])
    results = recent_results(subject, state)
    latest = results[0] if results else None
    try:
        plan = plan_of(subject, options)
    except UpperError as error:
        if latest is None:
            raise
        if not _is_current(latest, subject):
            warn(f"Using {latest.path}, which may be out of date, since the suite cannot run here: {error}")
        return _failures_among(subject, latest.primary)
    ours = {request.fingerprint for request in plan.values()}
    chose_an_agent = options.engines or options.model or options.provider
    if latest and not chose_an_agent and _is_current(latest, subject) and _ran_otherwise(latest, ours):
        emit(
            Notice(
                f"Explaining {latest.path}, which ran on {' with '.join(filter(None, [latest.engine, latest.model]))}."
            )
        )
        return _failures_among(subject, latest.primary)
    history = history_to_read(location, options)
    found = add_earlier_results(history, subject, plan, state, None)
    cases = history.of(plan)
    errors = [trial for trial in latest.primary if trial.fingerprint in ours and not trial.measured] if latest else []
    if not (errors or (found and any(case.known or case.foreign for case in cases)) or any(case.own for case in cases)):
        return [
            failure for run in run_suite(subject, options, budget=budget) for failure in _of_run(subject, options, run)
        ]
    return _known_failures(cases, errors)


def _is_current(result: Run, subject: Subject) -> bool:
    return not changed_since(subject, result)


def _ran_otherwise(result: Run, fingerprints: set[str]) -> bool:
    """Whether upper ran it with another engine, model or judge than it would choose now."""
    theirs = {trial.fingerprint for trial in result.primary if trial.fingerprint}
    return bool(theirs) and theirs.isdisjoint(fingerprints)


def _known_failures(cases: Sequence[CaseHistory], errors: Sequence[Trial]) -> list[Failure]:
    """An error in the latest result is what the user sees, so it comes before any older failure."""
    latest_errors = {trial.fingerprint: trial for trial in errors if trial.status == "ERROR"}
    failures = []
    for case in cases:
        if case.request.fingerprint in latest_errors:
            failures.append(Failure(case.key, case.request.case, latest_errors[case.request.fingerprint], runs=0))
        elif case.failure:
            failures.append(failure_of(case))
        elif case.foreign and not case.foreign.passed and not case.known:
            failures.append(Failure(case.key, case.request.case, case.foreign))
    return failures


def _of_run(subject: Subject, options: TrialOptions, run: Run) -> list[Failure]:
    return _failures_among(subject, run.primary, f"@{run.engine}" if len(options.engines) > 1 else "")


def _failing_script_tests(subject: Subject, options: TrialOptions, state: Path) -> Trial | None:
    """If `run --staged` stopped at them. They cost no engine run, so they are run again rather than trusted."""
    runs = recent_runs(state, 1)
    if not any(trial.case_id == SCRIPT_TESTS and not trial.passed for run in runs for trial in run.trials):
        return None
    tests = run_script_tests(subject, options)
    return tests if tests and tests.status in ("FAIL", "ERROR") else None


def _failures_among(subject: Subject, trials: Sequence[Trial], suffix: str = "") -> list[Failure]:
    failures = []
    for trial in trials:
        if trial.status not in ("FAIL", "ERROR"):
            continue
        case = case_of(trial, subject.suite.cases)
        named = trial.model_copy(update={"case_id": case.id}) if case else trial
        failures.append(Failure(trial.case_id + suffix, case, named))
    return failures


def _ask(model: Model, subject: Subject, failures: Sequence[Failure], lint: Sequence[Finding]) -> list[Diagnosis]:
    causes = []
    for start in range(0, len(failures), _CASES_A_CALL):
        batch = failures[start : start + _CASES_A_CALL]
        brief = {"subject": subject, "files": subject.installed, "failures": batch, "lint_errors": lint}
        prompt = render("fixer/diagnose", brief=brief, inline=inline_files(subject.installed))
        try:
            with activity("Diagnosing"):
                answer = ask(model, render("fixer/diagnose_system"), prompt, _Answer)
        except ModelError as error:
            if error.fault == "auth":
                raise
            warn(f"The model gave no diagnosis, so this is only what code can tell: {error}")
            break
        unclaimed = {failure.trial.case_id for failure in batch}
        for cause in answer.causes:
            if cases := [case for case in cause.cases if case in unclaimed]:
                causes.append(cause.model_copy(update={"cases": cases}))
                unclaimed.difference_update(cases)
    return causes


def _failed_case(failure: Failure) -> FailedCase:
    trial = failure.trial
    return FailedCase(
        case=failure.key,
        file=failure.case.file if failure.case else "",
        prompt=clip(trial.prompt, _REPLY_CHARACTERS),
        response=clip(trial.response, _REPLY_CHARACTERS),
        failed_checks=[clip(f"{check.text}: {check.evidence}", 600) for check in trial.failed_checks],
        error=trial.error,
        skill_loaded=trial.skill_loaded,
    )
