"""Steps 1 and 2: find the checks that a patch seems to mend, then test that on fresh trials."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from upper.repair.gate.draws import SIDES, ChecksByCase, Draws, GateResult, Wanted, describe_p, scores
from upper.repair.rates import WHOLE_CASE
from upper.results.exact import p_value
from upper.system.text import plural

# The test is repeated as rounds come in. With these levels, all looks together accept under 1% of useless patches.
FIRST_LEVEL = Fraction(1, 200)
LATER_LEVEL = Fraction(1, 400)
PROMISING = Fraction(1, 10)
SCREENS = 2
MAX_CASES = 3
ROUNDS = 10
ROUNDS_WHILE_PROMISING = 20
_MOVES_THAT_CONVINCE = 6


def screen(draws: Draws, failing: ChecksByCase) -> ChecksByCase:
    """Return the checks that moved, in the cases where chance is the least likely cause."""
    moved: dict[str, set[str]] = {}
    for _ in range(SCREENS):
        draws.run([("new", case, "screen") for case in failing])
        for case, checks in failing.items():
            for outcome in draws.outcomes("new", case):
                if outcome.passed.intersection(checks):
                    moved.setdefault(case, set()).update(outcome.passed.intersection(checks))
        if any(WHOLE_CASE in checks for checks in moved.values()):
            break
    spread = Counter(check for checks in moved.values() for check in checks - {WHOLE_CASE})

    def merit(case: str) -> tuple[bool, int]:
        return WHOLE_CASE in moved[case], sum(spread[check] for check in moved[case])

    best = sorted(moved, key=merit, reverse=True)[:MAX_CASES]
    return {case: moved[case] for case in best}


def confirm(draws: Draws, moved: ChecksByCase, extra_rounds: int, harm_runs: Sequence[Wanted]) -> GateResult:
    """Compare both sides on the checks that moved, in rounds of fresh pairs.

    A case where the patch has no lead is drawn no more, but its trials stay in the test.
    Where the screen was convincing, `harm_runs` join the first batch, which saves a wait.
    """
    comparison = _Comparison(draws, moved)
    moves = sum(len(set(checks) - {WHOLE_CASE}) for checks in moved.values())
    alongside = harm_runs if moves >= _MOVES_THAT_CONVINCE else ()
    active = list(moved)
    rounds, limit, level = 0, ROUNDS, FIRST_LEVEL
    extended = False
    while rounds < limit:
        batch = comparison.rounds_to_proof(active, limit - rounds, level)
        pairs = [(side, case, "confirm") for case in active for side in SIDES]
        draws.run([*pairs * batch, *alongside])
        alongside = ()
        rounds += batch
        active = [case for case in moved if comparison.lead(case) > 0]
        p = comparison.p()
        if p <= level:
            return GateResult("accepted", "gain", f"The gain is real: {comparison}.", active)
        if sum(comparison.lead(case) for case in moved) <= 0:
            return GateResult("rejected", "no_gain", f"What looked better did not hold up: {comparison}.", list(moved))
        level = LATER_LEVEL
        if not extended:
            limit = ROUNDS_WHILE_PROMISING if p <= PROMISING else ROUNDS
            # Extra rounds start where the gate would have stopped, so the trials before them replay unchanged.
            if rounds >= limit:
                extended = True
                limit = rounds + extra_rounds
    detail = (
        f"The patch leads after {plural(rounds, 'round')}, but that could be chance: {comparison}. "
        f"Acceptance needs p <= {float(level)}."
    )
    return GateResult("inconclusive", "no_gain", detail, active)


class _Comparison:
    """Both sides' scores on the checks that moved. Only trials drawn after those were chosen count."""

    def __init__(self, draws: Draws, moved: ChecksByCase) -> None:
        self._draws = draws
        self._moved = moved

    def _scores(self, side: str, case: str) -> list[int]:
        return scores(self._draws.outcomes(side, case, "confirm"), self._moved[case])

    def lead(self, case: str) -> int:
        return sum(self._scores("new", case)) - sum(self._scores("old", case))

    def p(self, wins: Sequence[str] = ()) -> Fraction:
        """With a further round, won outright by the patch, for each mention of a case in `wins`."""
        strata = []
        for case, checks in self._moved.items():
            won = wins.count(case)
            strata.append((self._scores("new", case) + [len(checks)] * won, self._scores("old", case) + [0] * won))
        return p_value(strata)

    def rounds_to_proof(self, active: list[str], limit: int, level: Fraction) -> int:
        """Return the fewest rounds that could settle it. They run together, so an early tie cannot end a real gain."""
        for rounds in range(1, limit):
            if self.p(active * rounds) <= level:
                return rounds
        return limit

    def __str__(self) -> str:
        new = old = pairs = possible = 0
        for case, checks in self._moved.items():
            new += sum(self._scores("new", case))
            old += sum(self._scores("old", case))
            pairs += len(self._scores("new", case))
            possible += len(self._scores("new", case)) * len(checks)
        return (
            f"in {plural(pairs, 'fresh pair')} of runs of {', '.join(self._moved)}, the checks that had moved passed "
            f"{new / possible:.0%} of the time with the patch and {old / possible:.0%} without ({describe_p(self.p())})"
        )
