"""Find the earlier results that still describe a skill, whichever tool wrote them."""

import os
import re
import time
from pathlib import Path

from upper.evaluate.script_tests import CASE_ID as SCRIPT_TESTS
from upper.evaluate.subject import Subject
from upper.repair.history import History
from upper.repair.version import Plan
from upper.results.read import newest_plugin_run, read_run, recent_runs
from upper.results.run import Run
from upper.results.trial import Trial
from upper.results.tryouts import take_tryouts
from upper.suite.loading import leaves
from upper.suite.model import Case
from upper.system.errors import UpperError
from upper.system.events import Notice, emit

_RUNS_TO_CONSIDER = 6


def add_earlier_results(history: History, subject: Subject, plan: Plan, state: Path, result: Path | None) -> bool:
    """Give the history the trials of recent results that fit the plan. Returns whether there were any.

    A result that the user named is taken at their word if it cannot be checked.
    """
    runs = [read_run(result)] if result else recent_results(subject, state)
    used = []
    for run in reversed(runs):
        foreign = not any(trial.fingerprint for trial in run.trials)
        if foreign and not result and (run is not runs[0] or changed_since(subject, run)):
            continue
        trials = _by_case(run, plan) if foreign else _by_fingerprint(run, plan)
        if foreign and result and not trials:
            raise UpperError(f"no case of this result is in the suite of {subject.skill.name}", result)
        # A result that the user names counts as new, and one of format 1 as old as its file.
        written_at = time.time_ns() if foreign and result else _written_at(run)
        for key, trial in trials.items():
            history.add_earlier(plan[key], trial.model_copy(update={"started_at": trial.started_at or written_at}))
        if trials:
            used.append(run)
    if used:
        emit(Notice(f"Starting from {used[-1].path}."))
    elif runs:
        emit(Notice(f"The skill, its suite or the engine has changed since {runs[0].path}."))
    return bool(used)


def add_tryouts(history: History, plan: Plan, state: Path) -> None:
    """Give the history the trials that `add-evals` has only just run, so that none is run again."""
    for request in plan.values():
        for trial in take_tryouts(state, request.fingerprint):
            history.add_own(request, trial)


def recent_results(subject: Subject, state: Path) -> list[Run]:
    """Return the results, newest first. skill-up writes beside the skill, wherever upper keeps its own state."""
    beside = subject.home.with_name(f"{subject.home.name}-workspace")
    runs = [run for folder in dict.fromkeys([state, beside]) for run in recent_runs(folder, _RUNS_TO_CONSIDER)]
    if subject.suite.format == "plugin-eval":
        runs += newest_plugin_run(Path(os.path.normpath(subject.home / subject.suite.file)))
    of_cases = (run for run in runs if [trial.case_id for trial in run.trials] != [SCRIPT_TESTS])
    return sorted(of_cases, key=_written_at, reverse=True)


def recent_trials(subject: Subject, state: Path) -> list[Trial]:
    return [trial for result in recent_results(subject, state) for trial in result.primary]


def changed_since(subject: Subject, run: Run) -> bool:
    """By file times, for results that do not record what they ran."""
    written = _written_at(run)
    for name, file in subject.files.items():
        path = subject.home / name
        if name.startswith(f"{subject.suite.file}/results/"):
            continue
        if not path.is_file() or path.stat().st_mtime_ns > written or path.read_bytes() != file.data:
            return True
    return any(path.stat().st_mtime_ns > written for path in _outside_case_files(subject))


def _outside_case_files(subject: Subject) -> list[Path]:
    paths: list[Path] = []
    for name in {case.file for case in subject.suite.cases if leaves(case.file)}:
        path = subject.home / name
        paths += path.parent.rglob("*") if subject.suite.format == "plugin-eval" else [path]
    return list(filter(os.path.exists, paths))


def _written_at(run: Run) -> int:
    if run.path is None:
        return 0
    files = run.path.rglob("grading.json") if run.path.is_dir() else [run.path]
    return max((os.stat(file).st_mtime_ns for file in files), default=0)


def _by_fingerprint(run: Run, plan: Plan) -> dict[str, Trial]:
    keys = {request.fingerprint: key for key, request in plan.items()}
    return {keys[trial.fingerprint]: trial for trial in run.primary if trial.fingerprint in keys}


def _by_case(run: Run, plan: Plan) -> dict[str, Trial]:
    cases = [request.case for request in plan.values()]
    found = {}
    for trial in run.primary:
        case = case_of(trial, cases)
        for key, request in plan.items():
            if case and request.case.id == case.id:
                found[key] = trial.model_copy(update={"case_id": case.id})
    return found


def case_of(trial: Trial, cases: list[Case]) -> Case | None:
    """Tools name the same evals.json case `3`, `case-3`, `eval-3` or by its title."""

    def number(name: str) -> str:
        return re.sub(r"^(?:case|eval)[-_]?(\d+).*", r"\1", name)

    tests = (
        lambda case: case.id == trial.case_id,
        lambda case: bool(trial.prompt) and "\n".join(case.inputs).strip() == trial.prompt.strip(),
        lambda case: bool(case.title) and case.title in (trial.case_id, trial.title),
        lambda case: number(case.id) == number(trial.case_id),
    )
    return next((case for test in tests for case in cases if test(case)), None)
