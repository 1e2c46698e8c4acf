"""A repair's default budgets."""

from dataclasses import replace

from upper.evaluate.budget import Budget, Limits

DEFAULT_ATTEMPTS = 10
DEFAULT_COST_USD = 20.0
DEFAULT_MINUTES = 120.0
_BASE_RUNS, _RUNS_PER_CASE = 150, 10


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
