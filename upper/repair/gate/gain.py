"""Steps 1 and 2: find the checks that a patch seems to mend, then test that on fresh trials."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction

from upper.repair.gate.evidence import SIDES, WHOLE_CASE, Evidence, GateResult, Outcome, Pairs, describe_p
from upper.repair.gate.exact import p_value
from upper.system.text import plural

# The test is repeated as rounds come in. With these levels, all looks together accept under 1% of useless patches.
FIRST_LEVEL = Fraction(1, 200)
LATER_LEVEL = Fraction(1, 400)
PROMISING = Fraction(1, 10)
SCREENS = 2
MAX_CASES = 3
ROUNDS = 10
ROUNDS_WHILE_PROMISING = 20
Claims = Mapping[str, frozenset[str]]
"""By case, the checks that the patch is claimed to mend."""


def screen(evidence: Evidence, before: Mapping[str, Outcome]) -> Claims:
    """The checks that moved, in the cases where chance is the least likely cause."""
    moved: dict[str, frozenset[str]] = {}
    for _ in range(SCREENS):
        after = evidence.run_patched([case for case in before if case not in evidence.skipped], "screen")
        for case, outcome in after.items():
            if checks := outcome.passed - before[case].passed:
                moved[case] = moved.get(case, checks) | checks
        if any(WHOLE_CASE in checks for checks in moved.values()):
            break
    spread = Counter(check for checks in moved.values() for check in checks - {WHOLE_CASE})
    merit = {case: (WHOLE_CASE in checks, sum(spread[check] for check in checks)) for case, checks in moved.items()}
    return {case: moved[case] for case in sorted(moved, key=merit.__getitem__, reverse=True)[:MAX_CASES]}


def confirm(evidence: Evidence, claims: Claims, extra_rounds: int) -> GateResult:
    """A case where the patch has no lead is drawn no more, but its trials stay in the test."""
    pairs = {case: evidence.pairs.setdefault(case, Pairs()) for case in claims}
    active = list(claims)
    rounds, limit, level = 0, ROUNDS, FIRST_LEVEL
    extended = False
    while rounds < limit:
        batch = _rounds_to_proof(pairs, claims, active, limit - rounds, level)
        evidence.extend([(side, case) for _ in range(batch) for case in active for side in SIDES], "confirm")
        rounds += batch
        leads = {case: _lead(pairs[case], checks) for case, checks in claims.items()}
        active = [case for case in claims if leads[case] > 0]
        if (p := _p(pairs, claims)) <= level:
            return GateResult("accepted", "gain", f"The gain is real: {_summary(pairs, claims)}.", active)
        if sum(leads.values()) <= 0:
            detail = f"What looked better did not hold up: {_summary(pairs, claims)}."
            return GateResult("rejected", "no_gain", detail, list(claims))
        level = LATER_LEVEL
        if not extended:
            limit = ROUNDS_WHILE_PROMISING if p <= PROMISING else ROUNDS
            # Extra rounds start where the gate would have stopped, so the trials before them replay unchanged.
            if extended := rounds >= limit:
                limit = rounds + extra_rounds
    detail = (
        f"The patch leads after {plural(rounds, 'round')}, but that could be chance: {_summary(pairs, claims)}. "
        f"Acceptance needs p <= {float(level)}."
    )
    return GateResult("inconclusive", "no_gain", detail, active)


def _lead(pairs: Pairs, checks: frozenset[str]) -> int:
    return sum(pairs.scores("new", checks)) - sum(pairs.scores("old", checks))


def _p(pairs: Mapping[str, Pairs], claims: Claims, wins: Sequence[str] = ()) -> Fraction:
    """With a further round, won outright by the patch, for each mention of a case in `wins`."""
    return p_value(
        (
            pairs[case].scores("new", checks) + [len(checks)] * wins.count(case),
            pairs[case].scores("old", checks) + [0] * wins.count(case),
        )
        for case, checks in claims.items()
    )


def _rounds_to_proof(pairs: Mapping[str, Pairs], claims: Claims, active: list[str], limit: int, level: Fraction) -> int:
    """The fewest rounds that could settle it. They run together, and an early tie cannot end a real gain."""
    return next((rounds for rounds in range(1, limit) if _p(pairs, claims, active * rounds) <= level), limit)


def _summary(pairs: Mapping[str, Pairs], claims: Claims) -> str:
    new, old = (sum(sum(pairs[case].scores(side, claims[case])) for case in claims) for side in reversed(SIDES))
    runs = sum(len(pairs[case].new) for case in claims)
    total = sum(len(pairs[case].new) * len(checks) for case, checks in claims.items())
    return (
        f"in {plural(runs, 'fresh pair')} of runs of {', '.join(claims)}, the checks that had moved passed "
        f"{new / total:.0%} of the time with the patch and {old / total:.0%} without ({describe_p(_p(pairs, claims))})"
    )
