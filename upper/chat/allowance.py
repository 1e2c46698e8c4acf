"""What a chat may spend. Dollars and runs count for the whole chat; minutes and attempts for each request."""

from dataclasses import replace

from upper.evaluate.budget import Budget, Limits, OutOfBudget
from upper.repair.limits import DEFAULT_ATTEMPTS, shared_budget
from upper.results.events import PatchDecided
from upper.system.events import Event


class Allowance:
    def __init__(self, limits: Limits) -> None:
        self._grant = shared_budget(limits).limits
        self._attempts_granted = DEFAULT_ATTEMPTS if limits.max_attempts is None else limits.max_attempts
        self.total = Budget(Limits(max_runs=limits.max_runs, max_cost=self._grant.max_cost))
        self.start_request()

    def start_request(self) -> None:
        """Time at the prompt is not counted."""
        self.total.provider_limit = None
        self.budget = Budget(Limits(max_minutes=self._grant.max_minutes), self.total)
        self._attempts_left = self._attempts_granted

    @property
    def step_limits(self) -> Limits:
        """So that calling `fix` again brings no fresh attempts."""
        return replace(self._grant, max_attempts=max(self._attempts_left, 0))

    def count(self, event: Event) -> None:
        if isinstance(event, PatchDecided) and event.attempt.reason != "eval_change":
            self._attempts_left -= 1

    def start_attempt(self) -> None:
        if self._attempts_left <= 0:
            raise OutOfBudget("--max-attempts", self._attempts_granted)

    def why_stopped(self) -> str:
        """`fix` and `try` report only that some limit was reached."""
        try:
            self.budget.check()
            self.start_attempt()
        except OutOfBudget as error:
            return str(error)
        return "the budget of --max-runs is spent"

    def renew(self) -> None:
        """As much again as at the start, from what is spent now. A limit of 0 becomes the default."""
        self._grant = shared_budget(Limits(**{name: limit or None for name, limit in vars(self._grant).items()})).limits
        grant, spent = self._grant, self.total.spent
        cost = spent.cost_usd if spent.cost_usd is not None else self.total.limits.max_cost
        self.total.limits = Limits(
            max_runs=grant.max_runs and spent.runs + grant.max_runs, max_cost=(cost or 0) + (grant.max_cost or 0)
        )
        self.budget.limits = Limits(max_minutes=self.budget.spent.seconds / 60 + (grant.max_minutes or 0))
        self._attempts_left = self._attempts_granted = self._attempts_granted or DEFAULT_ATTEMPTS
