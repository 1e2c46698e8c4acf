"""A repair's default budgets, said aloud before anything is spent."""

import math
from dataclasses import replace

from upper.evaluate.budget import Budget, Limits
from upper.repair.work import Work
from upper.system.events import Notice, emit, warn
from upper.system.text import plural

DEFAULT_ATTEMPTS = 10
DEFAULT_COST_USD = 20.0
DEFAULT_MINUTES = 120.0
_BASE_RUNS, _RUNS_PER_CASE = 150, 10
_RUNS_TO_CONFIRM = 12


def shared_budget(limits: Limits, parent: Budget | None = None) -> Budget:
    """For all the skills of one command."""
    cost = DEFAULT_COST_USD if limits.max_cost is None else limits.max_cost
    minutes = DEFAULT_MINUTES if limits.max_minutes is None else limits.max_minutes
    return Budget(replace(limits, max_cost=cost, max_minutes=minutes), parent)


def skill_budget(shared: Budget, cases: int) -> Budget:
    attempts, runs = shared.limits.max_attempts, shared.limits.max_runs
    own = replace(
        shared.limits,
        max_attempts=DEFAULT_ATTEMPTS if attempts is None else attempts,
        max_runs=_BASE_RUNS + _RUNS_PER_CASE * cases if runs is None else runs,
    )
    return Budget(own, shared)


def announce(work: Work) -> None:
    limits, plan = work.budget.limits, work.repair.tip.plan
    attempt = len(plan) + _RUNS_TO_CONFIRM
    emit(
        Notice(
            f"{work.repair.name}: {plural(len(plan), 'case')}; an accepted patch takes about {attempt} engine runs. "
            f"Budget: {plural(limits.max_attempts or 0, 'attempt')}, {plural(limits.max_runs or 0, 'run')}, "
            f"${limits.max_cost:g}, {limits.max_minutes:g} minutes."
        )
    )
    needed = attempt + sum(not (s.own or s.earlier) for s in work.evidence.standings(plan))
    if limits.max_runs is not None and limits.max_runs < needed:
        warn(f"--max-runs {limits.max_runs} cannot cover one attempt on {work.repair.name}: that takes about {needed}.")


def warn_if_too_tight(work: Work, parallelism: int) -> None:
    """Dollars and minutes can be estimated only once some trials are known."""
    plan, limits = work.repair.tip.plan, work.budget.limits
    trials = [trial for s in work.evidence.standings(plan) for trial in s.measured or filter(None, [s.earlier])]
    if not trials:
        return
    runs = len(plan) + _RUNS_TO_CONFIRM
    cost = runs * sum((trial.usage + trial.judge_usage).cost_usd or 0 for trial in trials) / len(trials)
    minutes = math.ceil(runs / parallelism) * sum(trial.duration_ms for trial in trials) / len(trials) / 60_000
    spent = work.budget.spent
    if limits.max_cost is not None and cost > limits.max_cost - (spent.cost_usd or 0) and cost:
        warn(f"--max-cost {limits.max_cost:g} cannot cover one attempt: that takes about ${cost:.2f}.")
    if limits.max_minutes is not None and minutes > limits.max_minutes - spent.seconds / 60:
        warn(f"--max-minutes {limits.max_minutes:g} cannot cover one attempt: that takes about {minutes:.1f}.")
