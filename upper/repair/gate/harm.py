"""Step 3: follow up each check that fails with the patch, and refuse the patch if the old skill does better."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction

from upper.repair.gate.draws import ChecksByCase, Draws, GateResult, Wanted, describe_p, scores
from upper.repair.gate.unscored import newly_unscored
from upper.repair.rates import WHOLE_CASE
from upper.results.exact import p_value

SMALL_SUITE = 12
"""Up to this many cases, each runs twice with the patch. One run misses half of the harm that shows half the time."""
HARM_LEVEL = Fraction(1, 20)
RUNS_FOR_A_FAILURE = 5
"""A check that fails once in this many runs is put down to noise."""
FIRST_OLD_RUNS = 2
STEP = 3
MOST_RUNS = 15
MOST_RUNS_WHILE_SUSPECT = 30
SUSPECT = Fraction(1, 5)
_AT_ONCE = 3
_STRICTNESS = 4


@dataclass(frozen=True)
class _Suspect:
    """A check that has failed with the patch, and its result in each trial of both sides."""

    case: str
    check: str
    old: list[int]
    new: list[int]

    @property
    def failures(self) -> int:
        return self.new.count(0)

    @property
    def old_leads(self) -> bool:
        return sum(self.old) * len(self.new) > sum(self.new) * len(self.old)

    @property
    def p(self) -> Fraction:
        return p_value([(self.old, self.new)])

    @property
    def cleared(self) -> bool:
        if len(self.new) >= self.failures * RUNS_FOR_A_FAILURE:
            return True
        if len(self.old) >= FIRST_OLD_RUNS and not sum(self.old):
            return True
        if len(self.old) >= RUNS_FOR_A_FAILURE and not self.old_leads:
            return True
        return len(self.old) >= (MOST_RUNS_WHILE_SUSPECT if self.p <= SUSPECT else MOST_RUNS)

    def __str__(self) -> str:
        what = self.case if self.check == WHOLE_CASE else f"a check of {self.case}"
        with_patch = f"{sum(self.new)} of {len(self.new)} runs with the patch"
        return f"{what} passed {with_patch} and {sum(self.old)} of {len(self.old)} without"


def first_runs(draws: Draws, cases: Sequence[str], suite_size: int) -> list[Wanted]:
    """Return the runs of the patched skill that these cases still lack."""
    times = 2 if suite_size <= SMALL_SUITE else 1
    wanted = []
    for case in cases:
        wanted += [("new", case, "regress")] * (times - len(draws.outcomes("new", case)))
    return wanted


def looks_harmful(draws: Draws, failing: ChecksByCase) -> bool:
    """Whether the screen alone showed several new failures. Harm is then looked for before the gain is paid for."""
    new_failures = 0
    for case, failed_before in failing.items():
        for outcome in draws.outcomes("new", case)[:1]:
            new_failures += len(outcome.failed.difference(failed_before))
    return new_failures > 1


def find_harm(draws: Draws, cases: Sequence[str], failing: ChecksByCase) -> GateResult | None:
    """Return a refusal if the patch harms a check. `failing` has those that the old skill is known to fail."""
    draws.run(first_runs(draws, cases, len(cases)))
    cleared: set[tuple[str, str]] = set()
    while True:
        suspects = []
        for suspect in _suspects(draws, cases):
            if suspect.cleared:
                cleared.add((suspect.case, suspect.check))
            elif (suspect.case, suspect.check) not in cleared:
                suspects.append(suspect)
        if not suspects:
            return _newly_unscored(draws, cases)
        refusal = _refusal(draws, cases, suspects, len(suspects) + len(cleared))
        if refusal:
            return refusal
        draws.run(_next_runs(suspects, failing))


def _suspects(draws: Draws, cases: Sequence[str]) -> list[_Suspect]:
    found = []
    for case in cases:
        old, new = draws.outcomes("old", case), draws.outcomes("new", case)
        checks: set[str] = set()
        for outcome in new:
            # The case's own verdict counts only where no check explains it.
            checks |= (outcome.failed - {WHOLE_CASE}) or outcome.failed
        for outcome in old:
            checks |= {check for check in outcome.passed - {WHOLE_CASE} if not any(scores(new, [check]))}
        for check in sorted(checks):
            found.append(_Suspect(case, check, scores(old, [check]), scores(new, [check])))
    return found


def _refusal(draws: Draws, cases: Sequence[str], suspects: Sequence[_Suspect], doubted: int) -> GateResult | None:
    """Test the worst check of each case, alone and together. `doubted` counts all checks that have failed."""
    worst: dict[str, _Suspect] = {}
    for suspect in sorted(suspects, key=lambda suspect: suspect.p):
        if suspect.failures > 1 and suspect.old_leads:
            worst.setdefault(suspect.case, suspect)
    if not worst:
        return None
    alone = min(suspect.p for suspect in worst.values())
    together = _joint_p(worst.values())
    level = HARM_LEVEL / max(doubted, _chances_to_look_bad(draws, cases))
    if min(alone, together) > level:
        return None
    drivers, p = _drivers(list(worst.values()), level)
    detail = f"The patch does harm: {'; '.join(map(str, drivers))} ({describe_p(p)})."
    harmed = {case: [suspect.check] for case, suspect in worst.items()}
    return GateResult("rejected", "regression", detail, [suspect.case for suspect in drivers], harmed)


def _joint_p(suspects: Collection[_Suspect]) -> Fraction:
    return p_value([(suspect.old, suspect.new) for suspect in suspects])


def _drivers(worst_first: Sequence[_Suspect], level: Fraction) -> tuple[Sequence[_Suspect], Fraction]:
    """Return the checks that a refusal rests on, and their p.

    Those are the fewest that reach the level, and any other whose own drop is clear.
    """
    joint = [_joint_p(worst_first[:count]) for count in range(1, len(worst_first) + 1)]
    needed = next(count for count, p in enumerate(joint, 1) if p <= level)
    count = max(needed, sum(suspect.p <= HARM_LEVEL for suspect in worst_first))
    return worst_first[:count], min(joint[:count])


def _chances_to_look_bad(draws: Draws, cases: Sequence[str]) -> int:
    """Return how much stricter the test must be, since the suspects were picked as the worst of the suite.

    That grows with the cases, and most where one check stands for a whole case and so carries all its noise.
    The factor keeps false refusals at about 3% on suites of 3 to 20 flaky cases in `benchmarks/gate.py`.
    """
    first = [outcome for case in cases for outcome in draws.outcomes("new", case)[:1]]
    checks = 0
    for outcome in first:
        checks += len((outcome.passed | outcome.failed) - {WHOLE_CASE}) or 1
    return _STRICTNESS * len(first) * (len(first) - 2) // checks


def _next_runs(suspects: Sequence[_Suspect], failing: ChecksByCase) -> list[Wanted]:
    """One batch. It first runs the side that is likely to clear the check."""
    counts: dict[tuple[str, str], int] = {}
    compared = 0
    for suspect in sorted(suspects, key=lambda suspect: suspect.p):
        old, new = len(suspect.old), len(suspect.new)
        if suspect.check in failing.get(suspect.case, ()) and old < FIRST_OLD_RUNS and not sum(suspect.new):
            more_old, more_new = FIRST_OLD_RUNS - old, 0
        elif new == 1:
            more_old, more_new = 0, 1
        elif suspect.failures == 1:
            more_old, more_new = 0, RUNS_FOR_A_FAILURE - new
        elif compared < _AT_ONCE:
            compared += 1
            more_old = STEP
            more_new = max(old + STEP - new, 0)
        else:
            continue
        for side, more in (("old", more_old), ("new", more_new)):
            counts[side, suspect.case] = max(counts.get((side, suspect.case), 0), more)
    wanted = []
    for (side, case), more in counts.items():
        wanted += [(side, case, "regress")] * more
    return wanted


def _newly_unscored(draws: Draws, cases: Sequence[str]) -> GateResult | None:
    old = {case: draws.outcomes("old", case) for case in cases}
    new = {case: draws.outcomes("new", case) for case in cases}
    return newly_unscored(old, new)
