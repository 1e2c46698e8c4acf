"""Find the earlier results that still describe a skill, whichever tool wrote them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from upper.evaluate.script_tests import CASE_ID as SCRIPT_TESTS
from upper.evaluate.subject import Subject
from upper.repair.version import Plan
from upper.results.read import read_run, recent_runs
from upper.results.run import Run
from upper.results.trial import Trial
from upper.suite.model import Case
from upper.system.errors import UpperError
from upper.system.events import Notice, emit

_RUNS_TO_CONSIDER = 6


@dataclass(frozen=True)
class EarlierTrial:
    key: str
    trial: Trial
    source: str
    """Tells this result from any other."""


def earlier_trials(subject: Subject, plan: Plan, state: Path, result: Path | None) -> list[EarlierTrial]:
    """Newest first. A result that the user named is taken at their word if it cannot be checked."""
    runs = [read_run(result)] if result else _recent(subject, state)
    found: list[EarlierTrial] = []
    for run in runs:
        foreign = not any(trial.fingerprint for trial in run.trials)
        if foreign and not result and (run is not runs[0] or changed_since(subject, run)):
            continue
        found += _by_case(run, plan) if foreign else _by_fingerprint(run, plan)
        if foreign and result and not found:
            raise UpperError(f"no case of this result is in the suite of {subject.skill.name}", result)
    if found:
        emit(Notice(f"Starting from {next(run.path for run in runs if _source(run) == found[0].source)}."))
    elif runs:
        emit(Notice(f"The skill, its suite or the engine has changed since {runs[0].path}."))
    return found


def _recent(subject: Subject, state: Path) -> list[Run]:
    """skill-up writes beside the skill, wherever upper keeps its own state."""
    beside = subject.home.with_name(f"{subject.home.name}-workspace")
    runs = [run for folder in dict.fromkeys([state, beside]) for run in recent_runs(folder, _RUNS_TO_CONSIDER)]
    of_cases = (run for run in runs if [trial.case_id for trial in run.trials] != [SCRIPT_TESTS])
    return sorted(of_cases, key=_written_at, reverse=True)


def changed_since(subject: Subject, run: Run) -> bool:
    """By file times, for results that do not record what they ran."""
    on_disk = ((subject.home / path, file) for path, file in subject.files.items())
    written = _written_at(run)
    return any(
        not path.is_file() or path.stat().st_mtime_ns > written or path.read_bytes() != file.data
        for path, file in on_disk
    )


def _written_at(run: Run) -> int:
    if run.path is None:
        return 0
    files = run.path.rglob("grading.json") if run.path.is_dir() else [run.path]
    return max((os.stat(file).st_mtime_ns for file in files), default=0)


def _source(run: Run) -> str:
    return str(_written_at(run))


def _by_fingerprint(run: Run, plan: Plan) -> Iterator[EarlierTrial]:
    keys = {request.fingerprint: key for key, request in plan.items()}
    return (EarlierTrial(keys[t.fingerprint], t, _source(run)) for t in run.primary if t.fingerprint in keys)


def _by_case(run: Run, plan: Plan) -> Iterator[EarlierTrial]:
    cases, source = list({request.case.id: request.case for request in plan.values()}.values()), _source(run)
    trials = {case.id: trial for trial in run.primary if (case := case_of(trial, cases))}
    for key, request in plan.items():
        if trial := trials.get(request.case.id):
            yield EarlierTrial(key, trial.model_copy(update={"case_id": request.case.id}), source)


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
