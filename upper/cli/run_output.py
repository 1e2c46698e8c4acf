"""What `upper run` prints."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.console import Console

from upper.cli.output import BAD_INPUT, OK, print_json
from upper.evaluate.budget import Budget
from upper.evaluate.catalogue import SkillRuns
from upper.evaluate.run import NoCases, RunOptions, RunOutcome, select_cases
from upper.evaluate.subject import Subject
from upper.report.summary import print_runs
from upper.report.text import plain
from upper.results.run import Run
from upper.skill.find import SkillLocation
from upper.suite.load import NoSuite
from upper.system.errors import UpperError

_MARKS = {True: "ok", False: "FAILED", None: "not checked"}


def run_object(results: Sequence[SkillRuns], budget: Budget) -> dict[str, Any]:
    return {
        **RunOutcome.of([run for result in results for run in result.runs]).model_dump(),
        "errors": [_error(it.location, it.error) for it in results if it.error and not it.passed_over],
        "out_of_budget": any(result.out_of_budget for result in results),
        "spent": budget.spent.model_dump(),
    }


def print_outcome(console: Console, results: Sequence[SkillRuns], verbose: int) -> None:
    runs = [run for result in results for run in result.runs]
    lines = [line for run in runs for line in _details(run, verbose)] if verbose else []
    _say(console, lines if results else ["No skill has changed."])
    print_runs(console, runs)
    broken = [result for result in results if result.error and not result.passed_over]
    _say(console, [f"{result.location.root.name} was not run: {result.error}" for result in broken])
    if spent := next((result.out_of_budget for result in results if result.out_of_budget), None):
        _say(console, [f"Stopped early: {spent}."])


def list_cases(
    console: Console,
    locations: Sequence[SkillLocation],
    load: Callable[[SkillLocation], Subject],
    settings: RunOptions,
    as_json: bool,
) -> int:
    cases, errors = [], []
    for location in locations:
        try:
            subject = load(location)
            chosen = select_cases(subject.suite, settings)
        except UpperError as error:
            if len(locations) == 1:
                raise
            if not isinstance(error, NoSuite | NoCases):
                errors.append(_error(location, error))
                _say(console, [str(error)])
            continue
        cases += [{"skill": subject.skill.name, "id": case.id, "title": case.title} for case in chosen]
        _say(console, [f"{subject.skill.name}:", *(f"  {case.id}  {case.title}".rstrip() for case in chosen)])
    if as_json:
        print_json({**run_object([], Budget()), "cases": cases, "errors": errors})
    return BAD_INPUT if errors else OK


def _details(run: Run, verbose: int) -> list[str]:
    lines = []
    for trial in run.trials:
        lines.append(f"{trial.status} {trial.case_id} ({trial.engine}, {trial.configuration})")
        lines += [f"  {_MARKS[check.passed]}: {check.text}. {check.evidence}".rstrip() for check in trial.checks]
        if verbose > 1:
            lines += [f"  | {line}" for text in (trial.response, trial.stderr) for line in text.splitlines()]
    return lines


def _error(location: SkillLocation, error: UpperError) -> dict[str, Any]:
    return {"skill": str(location.root), "message": error.message, "file": error.file, "line": error.line}


def _say(console: Console, lines: Sequence[str]) -> None:
    for line in lines:
        console.print(plain(line), soft_wrap=True)
