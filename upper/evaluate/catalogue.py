"""Run the suites of one or many skills, within one budget and one concurrency limit."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from pathlib import Path

from upper.evaluate.budget import Budget, OutOfBudget
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.run import NoCases, RunOptions, parallelism_of, run_suite
from upper.evaluate.stages import run_staged
from upper.evaluate.subject import Subject
from upper.results.events import IterationFinished
from upper.results.layout import case_folders
from upper.results.run import Run
from upper.skill.find import SkillLocation
from upper.suite.load import NoSuite
from upper.suite.model import DEFAULT_PARALLELISM
from upper.system.errors import UpperError
from upper.system.events import Event, Notice, emit, listening
from upper.system.stop import check_stop, stop_scope

_MAX_SKILLS_AT_ONCE = 32


@dataclass
class SkillRuns:
    location: SkillLocation
    runs: list[Run] = field(default_factory=list)
    """One that the budget cut short included."""
    error: UpperError | None = None
    out_of_budget: OutOfBudget | None = None

    @property
    def passed_over(self) -> bool:
        return isinstance(self.error, NoSuite | NoCases)

    def hear(self, event: Event) -> None:
        if isinstance(event, IterationFinished):
            self.runs.append(event.run)


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    options: TrialOptions
    run: RunOptions
    budget: Budget
    load: Callable[[SkillLocation], Subject]
    around: Callable[[Subject], AbstractContextManager[object]]
    """Entered for as long as that skill runs."""
    staged: bool = False

    def run_skills(self, locations: Sequence[SkillLocation]) -> list[SkillRuns]:
        """A lone skill's fault is raised. Among several it is returned, and the others go on."""
        results = [SkillRuns(location) for location in locations]
        if len(results) == 1:
            subject = self.load(locations[0])
            with TrialPool(self.options, self.budget, parallelism_of(subject.suite, self.options, self.run)) as pool:
                self._run(subject, self.run, pool, results[0])
        elif results:
            self._run_several(results)
        return results

    def _run_several(self, results: list[SkillRuns]) -> None:
        parallelism = 1 if self.run.workspace else self.options.parallelism or DEFAULT_PARALLELISM
        folders = _folder_names([result.location.root for result in results])
        with (
            TrialPool(self.options, self.budget, parallelism) as pool,
            ThreadPoolExecutor(min(parallelism, _MAX_SKILLS_AT_ONCE)) as threads,
            stop_scope(),
        ):
            futures = [
                threads.submit(copy_context().run, self._run_among_others, result, folder, pool)
                for result, folder in zip(results, folders, strict=True)
            ]
            for future in futures:
                future.result()
        if all(result.passed_over for result in results):
            raise UpperError(f"none of these {len(results)} skills has a case to run")

    def _run_among_others(self, result: SkillRuns, folder: str, pool: TrialPool) -> None:
        check_stop()
        run = replace(self.run, output_dir=self.run.output_dir and self.run.output_dir / folder)
        try:
            self._run(self.load(result.location), run, pool, result)
        except UpperError as error:
            result.error = error
        except (PermissionError, FileNotFoundError) as error:
            result.error = UpperError(error.strerror or str(error), error.filename)
        if result.passed_over:
            emit(Notice(f"{result.location.root.name} has no case to run."))

    def _run(self, subject: Subject, run: RunOptions, pool: TrialPool, result: SkillRuns) -> None:
        try:
            with self.around(subject), listening(result.hear):
                if self.staged:
                    run_staged(subject, self.options, run, pool)
                else:
                    run_suite(subject, self.options, run=run, pool=pool)
        except OutOfBudget as error:
            result.out_of_budget = error


def _folder_names(roots: Sequence[Path]) -> list[str]:
    """For --output-dir. Skills in different folders may share a name."""
    names = [root.name for root in roots]
    labels = [root.name if names.count(root.name) == 1 else "/".join(root.parts[1:]) for root in roots]
    folders = case_folders(labels)
    return [folders[label] for label in labels]
