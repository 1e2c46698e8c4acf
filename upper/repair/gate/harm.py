"""Step 3: wherever the patch fails a check, find out whether the old skill does better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from upper.repair.gate.evidence import SIDES, WHOLE_CASE, Evidence, GateResult, Outcome, Pairs, Side, describe_p
from upper.repair.gate.exact import p_value

HARM_LEVEL = Fraction(1, 20)
MIN_PAIRS = 2
PAIRS = 10
PAIRS_WHILE_SUSPECT = 20
SUSPECT = Fraction(1, 10)
_AT_ONCE = 4


@dataclass(frozen=True)
class _Deficit:
    """A check that the old skill passed more often than the patched one."""

    case: str
    check: str
    old: int
    new: int
    pairs: int
    p: Fraction

    def __str__(self) -> str:
        what = self.case if self.check == WHOLE_CASE else f"a check of {self.case}"
        counts = f"{self.new} of {self.pairs} runs with the patch and {self.old} of {self.pairs} without"
        return f"{what} passed {counts} ({describe_p(self.p)})"


def find_harm(evidence: Evidence, cases: Sequence[str], before: Mapping[str, Outcome]) -> GateResult | None:
    """Afterwards every case that is not skipped has a trial of the patched skill."""
    evidence.run_patched([case for case in cases if case not in (*evidence.patched, *evidence.skipped)], "regress")
    suspects = [case for case in cases if any(outcome.failed for outcome in evidence.patched.get(case, []))]
    cleared = {case: frozenset.intersection(*(new.passed for new in evidence.patched[case])) for case in suspects}
    # The more checks are in doubt, the likelier one of them starts badly by chance, so an early refusal needs more.
    early_level = HARM_LEVEL / max(sum(_doubts(evidence.patched[case]) for case in suspects), 1)
    open_cases = _draw_first_pairs(evidence, suspects, cleared, before)
    while deficits := _deficits(evidence, open_cases, cleared):
        if any(found.p <= (HARM_LEVEL if found.pairs >= PAIRS_WHILE_SUSPECT else early_level) for found in deficits):
            harmed = [found for found in deficits if found.p <= HARM_LEVEL or found.old - found.new == found.pairs]
            detail = f"The patch does harm: {'; '.join(map(str, harmed))}."
            return GateResult("rejected", "regression", detail, [found.case for found in harmed])
        deficits = [found for found in deficits if found.pairs < (PAIRS_WHILE_SUSPECT if found.p <= SUSPECT else PAIRS)]
        open_cases = [found.case for found in deficits]
        worst = sorted(deficits, key=lambda found: found.p)[:_AT_ONCE]
        evidence.extend([(side, found.case) for found in worst for side in SIDES], "regress")
    return None


def _doubts(outcomes: list[Outcome]) -> int:
    return len({check for outcome in outcomes for check in outcome.failed} - {WHOLE_CASE}) or 1


def _draw_first_pairs(
    evidence: Evidence, suspects: list[str], cleared: Mapping[str, frozenset[str]], before: Mapping[str, Outcome]
) -> list[str]:
    """The cases that now have pairs to compare. One side goes first, since often it shows that old cannot lead.

    That is the old side where it is known to fail, and otherwise the new side, which probably just had bad luck.
    """
    first: dict[str, Side] = {
        case: "old" if case in before else "new" for case in suspects if case not in evidence.pairs
    }
    evidence.extend([(side, case) for case, side in first.items() for _ in range(MIN_PAIRS)], "regress")
    settled = {case for case in first if _old_cannot_lead(evidence.pairs[case], cleared[case])}
    second = [(side, case) for case in first if case not in settled for side in SIDES if side != first[case]]
    evidence.extend(second * MIN_PAIRS, "regress")
    return [case for case in suspects if case not in settled]


def _old_cannot_lead(pairs: Pairs, cleared: frozenset[str]) -> bool:
    return all(old.passed <= cleared for old in pairs.old) and (
        bool(pairs.old) or not any(new.failed for new in pairs.new)
    )


def _deficits(evidence: Evidence, cases: list[str], cleared: dict[str, frozenset[str]]) -> list[_Deficit]:
    """The worst of each case. A check on which old does not lead joins `cleared` for good."""
    worst = []
    for case in cases:
        pairs = evidence.pairs[case]
        found = []
        for check in sorted(
            {check for outcome in (*pairs.old, *pairs.new) for check in outcome.passed} - cleared[case]
        ):
            old, new = pairs.scores("old", [check]), pairs.scores("new", [check])
            if sum(old) > sum(new):
                found.append(_Deficit(case, check, sum(old), sum(new), len(old), p_value([(old, new)])))
            else:
                cleared[case] |= {check}
        worst += sorted(found, key=lambda deficit: deficit.p)[:1]
    return worst
