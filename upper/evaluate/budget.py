"""Limits on attempts, engine runs, dollars and minutes, shared by everything that one command does."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from upper.models.protocol import OnText, Reply, Request
from upper.models.usage import Usage
from upper.models.wrapper import ModelWrapper
from upper.results.repair import Spent
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.stop import Stopped, stop_scope


@dataclass(frozen=True, kw_only=True)
class Limits:
    """None is unlimited for `run`; `fix` and `try` fill in their defaults."""

    max_attempts: int | None = None
    max_runs: int | None = None
    max_cost: float | None = None
    max_minutes: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not value >= 0:
                raise UpperError(f"--{name.replace('_', '-')} must be 0 or more, not {value}")


class OutOfBudget(Exception):
    def __init__(self, flag: str, limit: float) -> None:
        super().__init__(flag, limit)
        self.flag, self.limit = flag, limit

    def __str__(self) -> str:
        return f"the budget of {self.flag} {self.limit:g} is spent"


class Budget:
    """Safe to share between threads. What a budget spends also counts against its parent."""

    def __init__(self, limits: Limits | None = None, parent: "Budget | None" = None) -> None:
        self.limits = limits or Limits()
        self._chain: tuple[Budget, ...] = (self, *parent._chain) if parent else (self,)
        self._lock: threading.RLock = parent._lock if parent else threading.RLock()
        self._started = time.monotonic()
        self._runs = 0
        self._usage = Usage()
        self._known_cost = 0.0

    @property
    def usage(self) -> Usage:
        return self._usage

    @property
    def spent(self) -> Spent:
        cost = self._usage.cost_usd
        return Spent(
            runs=self._runs,
            tokens=self._usage.tokens,
            cost_usd=None if cost is None else round(cost, 6),
            seconds=round(time.monotonic() - self._started, 2),
        )

    def check(self) -> None:
        """Raise OutOfBudget if the money or the time is gone."""
        for budget in self._chain:
            cost, minutes = budget.limits.max_cost, budget.limits.max_minutes
            if cost is not None and budget._known_cost >= cost and budget._known_cost > 0:
                raise OutOfBudget("--max-cost", cost)
            if minutes is not None and time.monotonic() - budget._started >= minutes * 60:
                raise OutOfBudget("--max-minutes", minutes)

    def start_run(self) -> None:
        """Claim one engine run, before it starts."""
        with self._lock:
            self.check()
            for budget in self._chain:
                if budget.limits.max_runs is not None and budget._runs >= budget.limits.max_runs:
                    raise OutOfBudget("--max-runs", budget.limits.max_runs)
            for budget in self._chain:
                budget._runs += 1

    def charge(self, usage: Usage) -> None:
        with self._lock:
            first_unknown = usage.cost_usd is None and self._usage.cost_usd is not None
            for budget in self._chain:
                budget._usage += usage
                budget._known_cost += usage.cost_usd or 0.0
        if first_unknown and any(budget.limits.max_cost is not None for budget in self._chain):
            warn("A price is unknown, so --max-cost counts only the calls whose price is known.")

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Stop whatever runs inside, mid-trial too, when the minutes are gone."""
        ends = [b._started + b.limits.max_minutes * 60 for b in self._chain if b.limits.max_minutes is not None]
        try:
            with stop_scope(min(ends) - time.monotonic() if ends else None):
                yield
        except Stopped:
            self.check()
            raise


@dataclass(frozen=True)
class MeteredModel(ModelWrapper):
    """A Model whose every call is checked against a budget and charged to it."""

    budget: Budget

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        self.budget.check()
        reply = self.model.complete(request, on_text)
        self.budget.charge(reply.usage)
        return reply
