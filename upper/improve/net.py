"""Decide whether a suite as a whole gains, though some of its cases may break."""

from collections.abc import Mapping
from fractions import Fraction

from upper.results.exact import p_value
from upper.results.paired import shares_passed
from upper.results.proof import NetGain
from upper.results.trial import Trial

LEVEL = Fraction(1, 20)
# The exact test needs whole numbers, so a share of checks is counted in these many steps.
_STEPS = 24


def measure_net_gain(old: Mapping[str, Trial], new: Mapping[str, Trial]) -> NetGain:
    """Compare one scored trial of each version in each case, with a one-sided paired permutation test.

    Every case weighs the same, and counts with the share of its checks that passed.
    """
    cases = [case for case in old if case in new]
    gained, broken, strata = [], [], []
    for case in cases:
        before, after = scores(old[case], new[case])
        if after > before:
            gained.append(case)
        elif after < before:
            broken.append(case)
        if after != before:
            strata.append(([after], [before]))
    return NetGain(
        cases=len(cases),
        passed_before=sum(old[case].passed for case in cases),
        passed_after=sum(new[case].passed for case in cases),
        gained=gained,
        broken=broken,
        p=float(p_value(strata)),
    )


def is_proven(gain: NetGain) -> bool:
    """More checks must not be bought with fewer passing cases."""
    return gain.p <= LEVEL and gain.passed_after >= gain.passed_before


def scores(old: Trial, new: Trial) -> tuple[int, int]:
    before, after = shares_passed(old, new)
    return round(before * _STEPS), round(after * _STEPS)
