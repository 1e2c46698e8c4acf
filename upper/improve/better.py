"""Decide whether the new version is judged better, from the comparisons that are drawn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import comb

from upper.improve.pairs import Winner

REQUESTS = 20
FIRST_LOOK = 10
# The two looks together accept at most 3% of patches that make no difference.
FIRST_LEVEL = Fraction(5, 1000)
LAST_LEVEL = Fraction(25, 1000)

Compare = Callable[[range], Sequence[Winner | None]]
"""Runs and judges the requests with these numbers. None stands for one that could not be compared."""


@dataclass(frozen=True)
class Score:
    wins: int
    ties: int
    losses: int
    unjudged: int

    @classmethod
    def of(cls, winners: Sequence[Winner | None]) -> "Score":
        return cls(winners.count("new"), winners.count("tie"), winners.count("old"), winners.count(None))

    @property
    def p(self) -> Fraction:
        return sign_test(self.wins, self.losses)


def sign_test(wins: int, losses: int) -> Fraction:
    """Return the chance of at least so many wins, if a win and a loss were equally likely."""
    total = wins + losses
    ways = sum(comb(total, count) for count in range(wins, total + 1))
    return Fraction(ways, 2**total)


def decide_better(compare: Compare, requests: int = REQUESTS) -> tuple[bool, Score]:
    """Compare on the first requests, and on the rest only if the patch leads and could still prove itself."""
    winners = list(compare(range(min(FIRST_LOOK, requests))))
    score = Score.of(winners)
    if score.p <= FIRST_LEVEL:
        return True, score
    left = requests - len(winners)
    if score.wins <= score.losses or sign_test(score.wins + left, score.losses) > LAST_LEVEL:
        return False, score
    winners += compare(range(len(winners), requests))
    score = Score.of(winners)
    return score.p <= LAST_LEVEL, score
