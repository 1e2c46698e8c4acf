"""An exact one-sided permutation test, stratified by case."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache

Stratum = tuple[Sequence[int], Sequence[int]]
"""One case's scores, a number per trial: those of the side that is claimed to be better, then the other's."""


def p_value(strata: Iterable[Stratum]) -> Fraction:
    """The chance of a total as high as the first side's, if within each case the trials were dealt out at random.

    Whole trials are dealt, so checks that pass and fail together count once. With scores of 0 and 1 in one case
    this is Fisher's exact test.
    """
    ways = Counter({0: 1})
    observed = 0
    for ahead, behind in strata:
        observed += sum(ahead)
        combined: Counter[int] = Counter()
        for part, count in _totals(tuple(sorted([*ahead, *behind])), len(ahead)):
            for total, so_far in ways.items():
                combined[total + part] += so_far * count
        ways = combined
    return Fraction(sum(count for total, count in ways.items() if total >= observed), ways.total())


@lru_cache(maxsize=4096)
def _totals(scores: tuple[int, ...], size: int) -> tuple[tuple[int, int], ...]:
    """Each total that `size` of the scores can make, and in how many ways."""
    by_size: list[Counter[int]] = [Counter({0: 1}), *(Counter() for _ in range(size))]
    for score in scores:
        for taken in range(size, 0, -1):
            for total, count in by_size[taken - 1].items():
                by_size[taken][total + score] += count
    return tuple(by_size[size].items())
