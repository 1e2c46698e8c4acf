"""What one command has at hand while it works on a repair."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from upper.evaluate.budget import Budget, MeteredModel, OutOfBudget
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.script_tests import Memory
from upper.models.protocol import Model
from upper.models.select import choose_fixer, open_model
from upper.repair.earlier import add_earlier_results, add_tryouts
from upper.repair.fixers import fixer_for
from upper.repair.fixers.protocol import Fixer
from upper.repair.git.branch import Repair
from upper.repair.git.opening import find_repair
from upper.repair.history import CaseHistory, History, RunTrials
from upper.repair.journal import Began, Settled, Stuck
from upper.repair.rates import DEFAULT_TARGET
from upper.repair.settings import FixSettings
from upper.results.events import Blocked
from upper.results.repair import Attempt, Blocker
from upper.results.store import TrialStore
from upper.results.trial import Trial
from upper.skill.find import SkillLocation
from upper.system.events import emit

OUTSIDE_THE_SKILL = ("environment", "app")
"""The causes that no patch can mend."""


def history_of(
    repair: Repair, store: TrialStore, run_trials: RunTrials | None = None, target: float | None = None
) -> History:
    """Return the repair's history, as its journal says that it should be read."""
    journal = repair.journal
    # A repair that was opened in format 1 keeps that format's rule: nothing may ever fail.
    default = 1.0 if journal.first_format == 1 else DEFAULT_TARGET
    history = History(store, run_trials, target or default)
    for record in journal.all(Began):
        history.retired.update(dict.fromkeys(record.retired, record.at))
    for verdict in journal.all(Settled):
        history.verdict_at = verdict.at
    return history


def history_to_read(location: SkillLocation, options: TrialOptions) -> History:
    """Return the open repair's history, or an empty one. It runs nothing and writes nothing."""
    repair = find_repair(location, options)
    if repair is None:
        return History(TrialStore(None))
    return history_of(repair, TrialStore(repair.folder / "trials", read_only=True))


@dataclass
class RepairRun:
    repair: Repair
    history: History
    budget: Budget
    settings: FixSettings
    choose_fixer: Callable[[Model], Fixer] = fixer_for
    notes: list[str] = field(default_factory=list)
    """For the outcome."""
    script_trials: dict[tuple[str, str], Trial | None] = field(default_factory=dict)
    """The script tests that this command has run."""
    script_memory: Memory = field(default_factory=dict)
    _fixer_calls: int = 0

    def __post_init__(self) -> None:
        self._first_number = self.repair.journal.next_number

    @classmethod
    def on(cls, repair: Repair, pool: TrialPool, budget: Budget, settings: FixSettings) -> "RepairRun":
        suite = repair.tip.suite
        at_once = repair.options.parallelism or (suite.parallelism if suite else None)
        run_trials = partial(pool.run, skill=repair.name, budget=budget, at_once=at_once)
        return cls(repair, history_of(repair, repair.trials, run_trials, settings.target), budget, settings)

    @cached_property
    def model(self) -> Model:
        """The fixer's model. Having none is an error only once this is read."""
        return MeteredModel(open_model(self.repair.options.fixer or choose_fixer(None)), self.budget)

    @property
    def fixer(self) -> Fixer:
        return self.choose_fixer(self.model)

    @property
    def hidden_folders(self) -> list[Path]:
        """Those that hold the suite or its results, which a model's shell must not see."""
        return [self.repair.home, self.repair.state, self.repair.repository.common_dir]

    @property
    def new_attempts(self) -> list[Attempt]:
        """The patches that this command has written and tested."""
        return [attempt for attempt in self.repair.journal.attempts if attempt.number >= self._first_number]

    @property
    def blocked_cases(self) -> dict[str, Blocker]:
        """By case id, what has blocked it since the last `fix` began."""
        blocked = {}
        for record in self.repair.journal.stuck:
            blocked.update(dict.fromkeys(record.blocker.cases, record.blocker))
        return blocked

    def cases(self) -> list[CaseHistory]:
        """Return the history of each case on the branch's last version."""
        return self.history.of(self.repair.tip.plan)

    def count_attempt(self) -> None:
        """Call this before a model is asked for a patch."""
        limit = self.budget.limits.max_attempts
        if limit is not None and self._fixer_calls >= limit:
            raise OutOfBudget("--max-attempts", limit)
        self._fixer_calls += 1

    def block(self, blocker: Blocker, *, whole_repair: bool = False) -> None:
        """Record a blocker. Unless it is about the whole repair, it lapses once its cases meet the target."""
        record = Stuck(blocker=blocker, files=self.repair.tip_files.digest, lapses=not whole_repair)
        if whole_repair and record in self.repair.journal.stuck:
            return
        self.repair.journal.append(record)
        if not whole_repair:
            emit(Blocked(self.repair.name, blocker))

    def take_in_earlier_results(self) -> None:
        tip = self.repair.tip
        add_tryouts(self.history, tip.plan, self.repair.state)
        add_earlier_results(self.history, tip.subject, tip.plan, self.repair.state, self.settings.result)

    def begin_fix(self, blockers: list[Blocker]) -> None:
        """Set the last `fix`'s blockers aside. What the user was told to mend outside the skill runs afresh."""
        outside = {case for blocker in blockers if blocker.cause in OUTSIDE_THE_SKILL for case in blocker.cases}
        retired = [case.request.fingerprint for case in self.cases() if case.case_id in outside]
        record = Began(at=time.time_ns(), retired=retired)
        self.repair.journal.append(record)
        self.history.retired.update(dict.fromkeys(retired, record.at))

    def hand_over_verdict(self) -> None:
        """Note that a later `fix` must see this version's cases pass again."""
        self.repair.journal.append(Settled(files=self.repair.tip_files.digest, at=time.time_ns()))
