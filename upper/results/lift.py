"""Say whether a skill helps, from its trials with and without it."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from upper.results.paired import Difference, difference_of, pair_up, shares_passed
from upper.results.run import Run
from upper.results.trial import Trial

LiftVerdict = Literal["helps", "no_measurable_help", "harms"]


class Lift(BaseModel):
    points: float
    """The share of checks passed with the skill, less that without it, in percentage points."""
    low: float
    high: float
    token_ratio: float | None
    """The tested agent's tokens with the skill over those without. None if it reports none."""
    verdict: LiftVerdict
    with_skill: float
    """The percentage of checks passed."""
    without_skill: float
    pairs: int


def measure_lift(runs: Sequence[Run]) -> Lift | None:
    """Return None if no case has a score both with and without the skill."""
    pairs: list[tuple[Trial, Trial]] = []
    for run in runs:
        pairs += pair_up(run.trials_of("with_skill"), run.trials_of("without_skill"))
    if not pairs:
        return None
    shares = [shares_passed(ours, baseline) for ours, baseline in pairs]
    difference = difference_of(pairs)
    return Lift(
        points=difference.points,
        low=difference.low,
        high=difference.high,
        token_ratio=token_ratio(pairs),
        verdict=_verdict(difference),
        with_skill=round(100 * fmean(ours for ours, _ in shares), 1),
        without_skill=round(100 * fmean(baseline for _, baseline in shares), 1),
        pairs=len(pairs),
    )


def token_ratio(pairs: Sequence[tuple[Trial, Trial]]) -> float | None:
    """Return the tokens of the first trials over those of the second, or None if a side counted none."""
    first = sum(trial.usage.tokens for trial, _ in pairs)
    second = sum(trial.usage.tokens for _, trial in pairs)
    if not first or not second:
        return None
    return round(first / second, 2)


def _verdict(difference: Difference) -> LiftVerdict:
    if difference.low > 0:
        return "helps"
    if difference.high < 0:
        return "harms"
    return "no_measurable_help"
