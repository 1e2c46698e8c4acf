"""What the gate asks for, what it keeps of a trial, and what it answers."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from upper.results.repair import GateReason, Verdict
from upper.results.trial import Trial

Side = Literal["old", "new"]
SIDES: tuple[Side, Side] = ("old", "new")
WHOLE_CASE = ""
"""The id under which a case's own verdict counts as a check."""
REDRAWS = 2


@dataclass(frozen=True)
class Draw:
    """One trial. No draw is asked for twice, and the same trials always lead to the same next draws."""

    side: Side
    case: str
    step: str
    """`screen`, `confirm` or `regress`."""
    index: int


Sampler = Callable[[Sequence[Draw]], list[Trial]]


@dataclass(frozen=True)
class GateResult:
    verdict: Verdict
    reason: GateReason
    detail: str
    cases: list[str]


@dataclass(frozen=True)
class Outcome:
    """A trial's checks by id. One that was not evaluated, or is absent, has not passed."""

    passed: frozenset[str]
    failed: frozenset[str]

    @classmethod
    def of(cls, trial: Trial) -> "Outcome":
        results = [(WHOLE_CASE, trial.passed), *((check.id, check.passed) for check in trial.checks)]
        failed = frozenset(name for name, passed in results if not passed)
        return cls(frozenset(name for name, _ in results) - failed, failed)


@dataclass
class Pairs:
    """The trials of one case that were drawn to compare the two sides."""

    old: list[Outcome] = field(default_factory=list)
    new: list[Outcome] = field(default_factory=list)

    def of(self, side: Side) -> list[Outcome]:
        return self.old if side == "old" else self.new

    def scores(self, side: Side, checks: Iterable[str]) -> list[int]:
        """For each trial, how many of these checks it passed."""
        return [len(outcome.passed.intersection(checks)) for outcome in self.of(side)]


class Unmeasured(Exception):
    """Some cases gave no score, however often they were drawn."""

    def __init__(self, trials: dict[str, Trial]) -> None:
        super().__init__(trials)
        self.trials = trials


class Evidence:
    """Draws trials, numbers them, and replaces those that are no score."""

    def __init__(self, sample: Sampler) -> None:
        self._sample = sample
        self._drawn: Counter[tuple[Side, str, str]] = Counter()
        self.patched: dict[str, list[Outcome]] = {}
        """Every measured trial of the new side, whatever its step."""
        self.pairs: dict[str, Pairs] = {}
        self.skipped: list[str] = []

    def run_patched(self, cases: Sequence[str], step: str) -> dict[str, Outcome]:
        """One trial of each case. A case that both sides skip is left out."""
        trials = dict(zip(cases, self._ask([("new", case) for case in cases], step), strict=True))
        skips = [case for case, trial in trials.items() if trial.status == "SKIP"]
        for case, old in zip(skips, self._ask([("old", case) for case in skips], step), strict=True):
            if old.status == "SKIP":
                self.skipped.append(case)
                del trials[case]
        outcomes = self._measure([("new", case) for case in trials], list(trials.values()), step)
        return dict(zip(trials, outcomes, strict=True))

    def extend(self, wanted: Sequence[tuple[Side, str]], step: str) -> None:
        """Add trials to `pairs`, all in one batch."""
        for (side, case), outcome in zip(wanted, self._measure(wanted, self._ask(wanted, step), step), strict=True):
            self.pairs.setdefault(case, Pairs()).of(side).append(outcome)

    def _measure(self, wanted: Sequence[tuple[Side, str]], trials: list[Trial], step: str) -> list[Outcome]:
        for _ in range(REDRAWS):
            gaps = [at for at, trial in enumerate(trials) if not trial.measured]
            for at, trial in zip(gaps, self._ask([wanted[at] for at in gaps], step), strict=True):
                trials[at] = trial
        if lost := {case: trial for (_, case), trial in zip(wanted, trials, strict=True) if not trial.measured}:
            raise Unmeasured(lost)
        outcomes = [Outcome.of(trial) for trial in trials]
        for (side, case), outcome in zip(wanted, outcomes, strict=True):
            if side == "new":
                self.patched.setdefault(case, []).append(outcome)
        return outcomes

    def _ask(self, wanted: Sequence[tuple[Side, str]], step: str) -> list[Trial]:
        draws = []
        for side, case in wanted:
            draws.append(Draw(side, case, step, self._drawn[side, case, step]))
            self._drawn[side, case, step] += 1
        return list(self._sample(draws)) if draws else []


def describe_p(p: Fraction) -> str:
    return "p < 0.0001" if p < Fraction(1, 10_000) else f"p = {float(p):.2g}"
