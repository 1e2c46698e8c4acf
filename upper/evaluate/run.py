"""Run a suite, and keep the result."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from upper.evaluate.budget import Budget, OutOfBudget
from upper.evaluate.engine_choice import model_name
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.request import TrialRequest, plan_trials
from upper.evaluate.subject import Subject
from upper.evaluate.trial.run import only_triggers
from upper.results.events import IterationFinished, IterationStarted, RunPlanned
from upper.results.layout import next_iteration
from upper.results.lift import Lift, measure_lift
from upper.results.model_comparison import DifferingCheck, ModelResult, compare_models
from upper.results.run import NOT_RUN, Run
from upper.results.state import open_state_dir, prepare_state_dir
from upper.results.trial import Trial
from upper.results.write import require_replaceable, write_run
from upper.suite.model import Case, Suite
from upper.system.errors import UpperError
from upper.system.events import emit, warn
from upper.system.stop import Stopped


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    include: Sequence[str] = ()
    """Globs on case ids."""
    exclude: Sequence[str] = ()
    baseline: bool = False
    iterations: int = 0
    """0 adds one iteration; N rewrites the first N."""
    output_dir: Path | None = None
    workspace: Path | None = None
    keep_workspaces: bool = False
    models: Sequence[str] = ()
    """Models to compare, in place of the one in the trial options."""
    repeat: int = 1
    """How many iterations to add."""

    def __post_init__(self) -> None:
        if self.iterations < 0:
            raise UpperError(f"--iteration must be 0 or more, not {self.iterations}")
        if self.repeat < 1:
            raise UpperError(f"--repeat must be 1 or more, not {self.repeat}")
        if self.repeat > 1 and self.iterations:
            raise UpperError("--repeat adds iterations and --iteration rewrites them; give one of the two")


class NoCases(UpperError):
    """Among several skills, this one is passed over."""


class Counts(BaseModel):
    passed: int
    failed: int
    errored: int
    skipped: int
    total: int


def _count(trials: Sequence[Trial]) -> Counts:
    statuses = [trial.status for trial in trials]
    return Counts(
        passed=statuses.count("PASS"),
        failed=statuses.count("FAIL"),
        errored=statuses.count("ERROR"),
        skipped=statuses.count("SKIP"),
        total=len(statuses),
    )


class RunOutcome(Counts):
    results: list[str]
    baseline: Counts | None = None
    """The trials without the skill."""
    lift: Lift | None = None
    models: list[ModelResult] = []
    differing_checks: list[DifferingCheck] = []

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "RunOutcome":
        counts = _count([trial for run in runs for trial in run.primary])
        without_skill = [trial for run in runs for trial in run.trials_of("without_skill")]
        comparison = compare_models(runs)
        return cls(
            **counts.model_dump(),
            results=[str(run.path) for run in runs if run.path],
            baseline=_count(without_skill) if without_skill else None,
            lift=measure_lift(runs),
            models=comparison.models,
            differing_checks=comparison.differing_checks,
        )

    @property
    def ok(self) -> bool:
        return not (self.failed or self.errored)


_WHOLE_SUITE = RunOptions()


def run_suite(
    subject: Subject,
    options: TrialOptions,
    *,
    run: RunOptions = _WHOLE_SUITE,
    budget: Budget | None = None,
    pool: TrialPool | None = None,
) -> list[Run]:
    """One Run per engine, model and iteration.

    When the budget or Ctrl-C ends one early, its finished trials are written and announced before that is raised.
    """
    plans = plan_suite(subject, options, run, select_cases(subject.suite, run))
    with ExitStack() as stack:
        parallelism = parallelism_of(subject.suite, options, run)
        pool = pool or stack.enter_context(TrialPool(options, budget or Budget(), parallelism))
        return run_plans(subject, plans, run, pool, budget)


def parallelism_of(suite: Suite, options: TrialOptions, run: RunOptions) -> int:
    return 1 if run.workspace else options.parallelism or suite.parallelism


def output_folder(subject: Subject, options: TrialOptions, run: RunOptions) -> Path:
    return run.output_dir.resolve() if run.output_dir else open_state_dir(subject.home, options.state_dir)


def select_cases(suite: Suite, run: RunOptions) -> list[Case]:
    """Raises the suite's first error, unless it lies in a case that is not chosen."""

    def chosen(case_id: str) -> bool:
        wanted = not run.include or any(case_id == glob or fnmatchcase(case_id, glob) for glob in run.include)
        return wanted and not any(case_id == glob or fnmatchcase(case_id, glob) for glob in run.exclude)

    left_out = {problem.file for case_id, problem in suite.broken_cases.items() if not chosen(case_id)}
    errors = [problem for case_id, problem in suite.broken_cases.items() if chosen(case_id)]
    errors += [problem for problem in suite.problems if problem.severity == "error" and problem.file not in left_out]
    if errors:
        raise errors[0].as_error()
    for problem in suite.problems:
        if problem.severity == "warning":
            warn(str(problem))
    cases = [case for case in suite.cases if chosen(case.id)]
    if not cases:
        raise NoCases(
            "no case matches --include-case-name and --exclude-case-name" if suite.cases else "the suite has no cases"
        )
    return cases


def plan_suite(
    subject: Subject, options: TrialOptions, run: RunOptions, cases: Sequence[Case]
) -> list[list[TrialRequest]]:
    """The requests of each engine and model, with each baseline after its case."""
    baseline = run.baseline or subject.suite.baseline
    if run.workspace and (baseline or options.scheduler or (options.parallelism or 1) > 1):
        raise UpperError(
            "--workspace is one folder for all cases, so it allows no baseline, --scheduler or --parallelism"
        )
    if run.workspace and not run.workspace.is_dir():
        raise UpperError("--workspace must be an existing folder", run.workspace)
    if run.output_dir and run.output_dir.exists() and not run.output_dir.is_dir():
        raise UpperError("--output-dir must be a folder", run.output_dir)
    workspace = run.workspace.resolve() if run.workspace else None
    plans: dict[tuple[str, str | None], list[TrialRequest]] = {}
    for request in _plan_for_each_model(subject, options, run, cases):
        if workspace or run.keep_workspaces:
            request = replace(request, workspace=workspace, keep_workspace=run.keep_workspaces)
        plan = plans.setdefault((request.label, request.model_flag), [])
        plan.append(request)
        if baseline and not only_triggers(request.case):
            case = request.case.without_skill()
            plan.append(replace(request, case=case, configuration="without_skill"))
    for number in range(run.iterations * len(plans)):
        require_replaceable(output_folder(subject, options, run), number + 1)
    return list(plans.values())


def _plan_for_each_model(
    subject: Subject, options: TrialOptions, run: RunOptions, cases: Sequence[Case]
) -> list[TrialRequest]:
    if not run.models:
        return plan_trials(subject, options, cases)
    requests = []
    for model in dict.fromkeys(run.models):
        for request in plan_trials(subject, replace(options, model=model), cases):
            requests.append(replace(request, model_flag=model))
    return requests


def run_plans(
    subject: Subject,
    plans: Sequence[Sequence[TrialRequest]],
    run: RunOptions,
    pool: TrialPool,
    budget: Budget | None = None,
) -> list[Run]:
    folder = output_folder(subject, pool.options, run)
    prepare_state_dir(folder)
    name, rounds, runs = subject.skill.name, run.iterations or run.repeat, list[Run]()
    engines = ", ".join(dict.fromkeys(requests[0].label for requests in plans))
    emit(RunPlanned(name, engines, rounds * sum(map(len, plans)), rounds * len(plans)))
    run_all = partial(pool.run, skill=name, budget=budget, at_once=parallelism_of(subject.suite, pool.options, run))
    keep = partial(keep_run, folder=folder, rewrite=run.iterations > 0)
    for requests in [*plans] * rounds:
        emit(IterationStarted(number := len(runs) + 1 if run.iterations else next_iteration(folder)))
        engine, model, now = requests[0].label, model_name(requests[0].engine), datetime.now(UTC)
        blank = Run(skill_name=name, engine=engine, model=model, started=now, trials=[], iteration=number)
        finished: dict[int, Trial] = {}
        try:
            label = f"{engine} {model}" if run.models else engine
            trials = run_all(requests, label=label, on_trial=finished.__setitem__)
        except (OutOfBudget, KeyboardInterrupt, Stopped) as error:
            if finished:
                why = f"{NOT_RUN}{error if isinstance(error, OutOfBudget) else 'interrupted'}"
                keep(blank, [finished.get(index) or _not_run(it, why) for index, it in enumerate(requests)])
            raise
        runs.append(keep(blank, trials))
    return runs


def keep_run(blank: Run, trials: list[Trial], folder: Path, *, rewrite: bool = False) -> Run:
    written = write_run(
        blank.model_copy(update={"trials": trials, "ended": datetime.now(UTC)}), folder, replace=rewrite
    )
    emit(IterationFinished(written))
    return written


def _not_run(request: TrialRequest, why: str) -> Trial:
    """With no fingerprint, so that nothing takes it for this version's result."""
    return request.blank_trial("SKIP", why).model_copy(update={"fingerprint": "", "attempts": 0})
