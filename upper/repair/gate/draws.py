"""What the gate asks for, what it keeps of a trial, and what it answers."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from upper.repair.rates import WHOLE_CASE
from upper.results.repair import GateReason, Verdict
from upper.results.trial import Trial

SIDES = ("old", "new")
REDRAWS = 2
ChecksByCase = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class Draw:
    """One trial. No draw is asked for twice, and the same trials always lead to the same next draws."""

    side: str
    """`old`, `new`, or the name of a version that lacks one of the patch's edits."""
    case: str
    step: str
    """`screen`, `confirm`, `regress`, `locate` or `control`."""
    index: int


Sampler = Callable[[Sequence[Draw]], list[Trial]]
Wanted = tuple[str, str, str]
"""A side, a case and a step."""


@dataclass(frozen=True)
class GateResult:
    verdict: Verdict
    reason: GateReason
    detail: str
    cases: list[str]
    harmed: ChecksByCase = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """A trial's checks by id. One that was not evaluated, or is absent, has not passed."""

    passed: frozenset[str]
    failed: frozenset[str]
    unseen: frozenset[str]
    """Those that upper's own limits kept from the judge."""

    @classmethod
    def of(cls, trial: Trial) -> "Outcome":
        results = [(WHOLE_CASE, trial.passed), *((check.id, check.passed) for check in trial.checks)]
        failed = frozenset(name for name, passed in results if not passed)
        unseen = frozenset(check.id for check in trial.checks if check.unseen)
        return cls(frozenset(name for name, _ in results) - failed, failed, unseen)


def checks_not_passed(trial: Trial) -> list[str]:
    """Return the ids of the checks that a patch could gain on, the case's own verdict among them."""
    return sorted(Outcome.of(trial).failed)


class Unmeasured(Exception):
    """Some cases gave no score, however often they were drawn."""

    def __init__(self, trials: dict[str, Trial]) -> None:
        super().__init__(trials)
        self.trials = trials


class Draws:
    """Draws trials, numbers them, and replaces those that are no score."""

    def __init__(self, sample: Sampler) -> None:
        self.skipped: list[str] = []
        """The cases that both sides skip."""
        self._sample = sample
        self._drawn: Counter[Wanted] = Counter()
        self._outcomes: dict[tuple[str, str], list[tuple[str, Outcome]]] = {}

    def outcomes(self, side: str, case: str, step: str | None = None) -> list[Outcome]:
        """Return what one side has scored on a case, in one step or in all."""
        return [outcome for drawn_in, outcome in self._outcomes.get((side, case), []) if step in (None, drawn_in)]

    def run(self, wanted: Sequence[Wanted]) -> None:
        """Draw all of these in one batch."""
        wanted = [item for item in wanted if item[1] not in self.skipped]
        trials = self._ask(wanted)
        self._note_skips(wanted, trials)
        kept = [at for at, (_, case, _) in enumerate(wanted) if case not in self.skipped]
        for _ in range(REDRAWS):
            gaps = [at for at in kept if not trials[at].measured]
            for at, trial in zip(gaps, self._ask([wanted[at] for at in gaps]), strict=True):
                trials[at] = trial
        lost = {wanted[at][1]: trials[at] for at in kept if not trials[at].measured}
        if lost:
            raise Unmeasured(lost)
        for at in kept:
            side, case, step = wanted[at]
            self._outcomes.setdefault((side, case), []).append((step, Outcome.of(trials[at])))

    def _note_skips(self, wanted: Sequence[Wanted], trials: Sequence[Trial]) -> None:
        on_the_old_side = {}
        for (side, case, step), trial in zip(wanted, trials, strict=True):
            if side == "new" and trial.status == "SKIP" and not self.outcomes(side, case):
                on_the_old_side[case] = ("old", case, step)
        for case, old in zip(on_the_old_side, self._ask(list(on_the_old_side.values())), strict=True):
            if old.status == "SKIP":
                self.skipped.append(case)

    def _ask(self, wanted: Sequence[Wanted]) -> list[Trial]:
        draws = []
        for item in wanted:
            draws.append(Draw(*item, self._drawn[item]))
            self._drawn[item] += 1
        return list(self._sample(draws)) if draws else []


def scores(outcomes: Sequence[Outcome], checks: Collection[str]) -> list[int]:
    """Return, for each trial, how many of these checks it passed."""
    return [len(outcome.passed.intersection(checks)) for outcome in outcomes]


def describe_p(p: Fraction) -> str:
    return "p < 0.0001" if p < Fraction(1, 10_000) else f"p = {float(p):.2g}"
