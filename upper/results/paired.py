"""Estimate how far apart two sets of trials of the same cases are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean, variance

from upper.results.trial import Trial

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Difference:
    """In percentage points, with a 95% interval."""

    points: float
    low: float
    high: float


def difference_of(pairs: Sequence[tuple[Trial, Trial]]) -> Difference:
    """Return how much more of their checks the first trials pass than the second."""
    by_case: dict[str, list[float]] = {}
    for first, second in pairs:
        ours, theirs = shares_passed(first, second)
        by_case.setdefault(first.case_id, []).append(ours - theirs)
    return estimate(list(by_case.values()))


def estimate(cases: Sequence[Sequence[float]]) -> Difference:
    """Return the mean of paired differences, which are given by case and lie from -1 to 1.

    As Agresti and Min do, the interval adds half a pair that is won, half a pair that is lost and one that is tied,
    so that a few pairs which happen to agree do not pass for certainty. A case that was repeated shows its own noise.
    For one that was not, its whole distance from the mean counts as noise.
    """
    differences = [difference for case in cases for difference in case]
    count = len(differences) + 2
    centre = sum(differences) / count
    squares = 1 + 2 * centre**2
    for case in cases:
        if len(case) > 1:
            squares += len(case) * variance(case)
        else:
            squares += (case[0] - centre) ** 2
    margin = _Z * sqrt(squares) / count
    mean = fmean(differences)
    return Difference(
        points=round(100 * mean, 1),
        low=round(100 * max(min(centre - margin, mean), -1), 1),
        high=round(100 * min(max(centre + margin, mean), 1), 1),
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
