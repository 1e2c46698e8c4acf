"""Say what a repair is likely to take, before anything is spent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from upper.improve.better import REQUESTS
from upper.improve.sampling import LEAST_CASES, Split
from upper.repair.earlier import recent_trials
from upper.repair.gate.harm import SMALL_SUITE
from upper.repair.history import CaseHistory
from upper.repair.run import RepairRun
from upper.repair.settings import FixSettings
from upper.report.words import estimate_line, likely_spending
from upper.results.repair import Estimate
from upper.results.trial import Trial
from upper.suite.model import AgentJudge, Case
from upper.system.events import Notice, emit, warn
from upper.system.text import plural

_RUNS_TO_CONFIRM = 12
_BATCHES = 4
"""The first run, the screen, the confirmation and the search for harm each wait for the one before."""
_FOLLOW_UPS_A_JUDGED_CASE = 0.5
"""A model's grades vary, and each failure is followed up. This is what the noisy suite in `benchmarks/` needs."""


@dataclass(frozen=True)
class PlannedCase:
    """What an estimate needs to know of one case on one engine."""

    key: str
    case: Case
    has_result: bool = False
    ran_in_repair: bool = False

    @classmethod
    def of(cls, history: CaseHistory) -> "PlannedCase":
        return cls(history.key, history.request.case, bool(history.known), bool(history.own))


def estimate(
    cases: Sequence[PlannedCase], trials: Sequence[Trial], parallelism: int, settings: FixSettings
) -> Estimate:
    """Return what one accepted patch would take. `trials` are earlier ones of any version of the skill."""
    judged = sum(any(isinstance(judge, AgentJudge) for judge in case.case.judges) for case in cases)
    follow_ups = round(judged * _FOLLOW_UPS_A_JUDGED_CASE)
    first_run = sum(not case.has_result for case in cases)
    on_the_patch = len(cases) * (2 if len(cases) <= SMALL_SUITE else 1)
    runs = first_run + on_the_patch + _RUNS_TO_CONFIRM + follow_ups
    runs_if_healthy = sum(not case.ran_in_repair for case in cases) + follow_ups
    if settings.improve:
        runs = runs_if_healthy = runs_if_healthy + 2 * REQUESTS + on_the_patch
    elif settings.accept == "net" and len(cases) >= LEAST_CASES:
        runs = Split(case.key for case in cases).runs_in_first_step(settings.candidates)
    found = Estimate(runs=runs, runs_if_healthy=runs_if_healthy)
    trials = [trial for trial in trials if trial.measured]
    if not trials:
        return found
    found.earlier_trials = len(trials)
    costs = [(trial.usage + trial.judge_usage).cost_usd for trial in trials]
    known_costs = [cost for cost in costs if cost is not None]
    if known_costs:
        found.cost_usd = round(runs * mean(known_costs), 4)
    one_after_another = max(math.ceil(runs / parallelism), _BATCHES)
    milliseconds = mean(trial.duration_ms + trial.details.get("judge_duration_ms", 0) for trial in trials)
    found.minutes = round(one_after_another * milliseconds / 60_000, 2)
    return found


def announce(run: RepairRun, parallelism: int, *, with_fixer: bool = True) -> None:
    """Say what the repair is likely to take, and its budgets."""
    limits, likely = run.budget.limits, _estimate_of(run, parallelism)
    budget = (
        f"Budget: {plural(limits.max_attempts or 0, 'attempt')}, {plural(limits.max_runs or 0, 'run')}, "
        f"${limits.max_cost:g}, {limits.max_minutes:g} minutes."
    )
    if run.repair.tip.suite is None:
        emit(Notice(f"{run.repair.name}: no eval cases. {budget}"))
        return
    takes = estimate_line(likely) if with_fixer else f"Testing a patch takes {likely_spending(likely)}."
    emit(Notice(f"{run.repair.name}: {plural(len(run.repair.tip.plan), 'case')}. {takes} {budget}"))
    if limits.max_runs is not None and limits.max_runs < likely.runs:
        name = run.repair.name
        warn(f"--max-runs {limits.max_runs} cannot cover one attempt on {name}: that takes about {likely.runs}.")


def warn_if_too_tight(run: RepairRun, parallelism: int) -> None:
    """Warn if the dollars or minutes that are left cannot cover one patch."""
    limits, spent, likely = run.budget.limits, run.budget.spent, _estimate_of(run, parallelism)
    if limits.max_cost is not None and likely.cost_usd and likely.cost_usd > limits.max_cost - (spent.cost_usd or 0):
        warn(f"--max-cost {limits.max_cost:g} cannot cover one attempt: that takes about ${likely.cost_usd:.2f}.")
    if limits.max_minutes is not None and likely.minutes and likely.minutes > limits.max_minutes - spent.seconds / 60:
        warn(f"--max-minutes {limits.max_minutes:g} cannot cover one attempt: that takes about {likely.minutes:.1f}.")


def _estimate_of(run: RepairRun, parallelism: int) -> Estimate:
    cases = run.cases()
    trials = [trial for case in cases for trial in case.known]
    if not trials:
        trials = recent_trials(run.repair.tip.subject, run.repair.state)
    return estimate([PlannedCase.of(case) for case in cases], trials, parallelism, run.settings)
