"""Estimate how far apart two sets of trials of the same cases are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean

from upper.results.trial import Trial

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Difference:
    """In percentage points, with a 95% interval."""

    points: float
    low: float
    high: float


def estimate(differences: Sequence[float]) -> Difference:
    """Return the mean of paired differences, each from -1 to 1.

    The interval is Agresti and Min's. It adds half a pair that is won, half a pair that is lost and one that is
    tied, so that a few pairs which happen to agree do not pass for certainty.
    """
    count = len(differences) + 2
    centre = sum(differences) / count
    squares = sum(difference**2 for difference in differences) + 1
    margin = _Z * sqrt((squares / count - centre**2) / count)
    return Difference(
        points=round(100 * fmean(differences), 1),
        low=round(100 * max(centre - margin, -1), 1),
        high=round(100 * min(centre + margin, 1), 1),
    )


def pair_up(first: Iterable[Trial], second: Iterable[Trial]) -> list[tuple[Trial, Trial]]:
    """Match the scored trials of each case, in order. One that has no partner is left out."""
    others = scored_by_case(second)
    pairs: list[tuple[Trial, Trial]] = []
    for case, trials in scored_by_case(first).items():
        pairs += zip(trials, others.get(case, []), strict=False)
    return pairs


def scored_by_case(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    cases: dict[str, list[Trial]] = {}
    for trial in trials:
        if trial.measured:
            cases.setdefault(trial.case_id, []).append(trial)
    return cases


def shares_passed(first: Trial, second: Trial) -> tuple[float, float]:
    """Return the share of checks that each passed, among those that both have.

    A trial without the skill has no check that the skill loaded, and that must not count for either side.
    """
    common = {check.id for check in first.checks} & {check.id for check in second.checks}
    return _share(first, common), _share(second, common)


def _share(trial: Trial, checks: set[str]) -> float:
    if not checks:
        return float(trial.passed)
    passed = {check.id for check in trial.checks if check.passed}
    return len(passed & checks) / len(checks)
