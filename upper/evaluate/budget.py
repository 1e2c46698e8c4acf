"""Limits on attempts, engine runs, dollars and minutes, shared by everything that one command does."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from upper.models.limits import is_out_of_credit, stops_all_calls
from upper.models.protocol import ModelError, OnText, Reply, Request
from upper.models.select import is_priced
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

    @property
    def advice(self) -> str:
        """When or how to run the command again. It follows "Run it again"."""
        return f"with the same or a larger {self.flag}"


class LimitReached(OutOfBudget):
    """A provider's own limit that lasts: a plan's usage, a spend limit or an empty balance."""

    def __init__(self, said: str) -> None:
        super().__init__("limit at the provider", 0)
        self.args = (said,)
        self.said = said.rstrip(".")

    def __str__(self) -> str:
        return f"the provider takes no more calls {self._until} ({self.said})"

    @property
    def advice(self) -> str:
        return "once you have added credit" if is_out_of_credit(self.said) else "once the limit has reset"

    @property
    def _until(self) -> str:
        return "until you add credit" if is_out_of_credit(self.said) else "until its limit resets"


class Budget:
    """Safe to share between threads. What a budget spends also counts against its parent."""

    def __init__(self, limits: Limits | None = None, parent: "Budget | None" = None) -> None:
        self.limits = limits or Limits()
        self._chain: tuple[Budget, ...] = (self, *parent._chain) if parent else (self,)
        self._lock: threading.RLock = parent._lock if parent else threading.RLock()
        self._started = time.monotonic()
        self._runs = 0
        self._unpriced: set[str] = set()
        self._usage = Usage()
        self._known_cost = 0.0
        self.provider_limit: str | None = None
        """What a provider said of a lasting limit. Nothing more is started while this is set."""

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
            if budget.provider_limit:
                raise LimitReached(budget.provider_limit)
            cost, minutes = budget.limits.max_cost, budget.limits.max_minutes
            if cost is not None and budget._known_cost >= cost and budget._known_cost > 0:
                raise OutOfBudget("--max-cost", cost)
            if minutes is not None and time.monotonic() - budget._started >= minutes * 60:
                raise OutOfBudget("--max-minutes", minutes)

    def stop_at_limit(self, fault: str | None, message: str) -> None:
        """If this failure is a provider's lasting limit, raise LimitReached, now and for all that shares the budget."""
        if stops_all_calls(fault, message):
            for budget in self._chain:
                budget.provider_limit = message
            raise LimitReached(message)

    def warn_of_no_price(self, what: str) -> None:
        """Say that --max-cost, if there is one, cannot count this."""
        with self._lock:
            shared = self._chain[-1]
            if what in shared._unpriced or not self.limits_cost:
                return
            shared._unpriced.add(what)
        warn(
            f"The price of {what} is unknown, so --max-cost may not count it. "
            "Give the dollars for a million tokens with --price INPUT/OUTPUT."
        )

    @property
    def limits_cost(self) -> bool:
        return any(budget.limits.max_cost is not None for budget in self._chain)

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
        if first_unknown and not self._chain[-1]._unpriced:
            self.warn_of_no_price("a call")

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


class Meter(Budget):
    """Counts what the judges of one trial use."""

    def stop_at_limit(self, fault: str | None, message: str) -> None:
        """Left to the pool, which reads it from the finished trial and so still learns what that cost."""


@dataclass(frozen=True)
class MeteredModel(ModelWrapper):
    """A Model whose every call is checked against a budget and charged to it."""

    budget: Budget

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        self.budget.check()
        if self.budget.limits_cost and not is_priced(self.name):
            self.budget.warn_of_no_price(self.name)
        try:
            reply = self.model.complete(request, on_text)
        except ModelError as error:
            self.budget.stop_at_limit(error.fault, error.message)
            raise
        self.budget.charge(reply.usage)
        return reply
