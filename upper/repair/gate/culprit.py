"""Find which of a patch's edits does the harm, by running the harmed cases without each edit in turn.

This only chooses what to try next. Whatever is left of the patch goes through the whole gate.
"""

from collections.abc import Sequence

from upper.repair.gate.draws import ChecksByCase, Draws, Sampler, Unmeasured, scores

_MOST_CASES = 3
_FAILURE_COSTS = 3
"""In passes. A harmed check still passes now and then, and a healed one seldom fails."""
_CONVINCING = 6
_HOPELESS = -6
_ROUNDS = 12
_MOST_AT_ONCE = 3


def healed_version(sample: Sampler, versions: Sequence[str], harmed: ChecksByCase) -> str | None:
    """Return the version in which the harmed checks pass again. Each of `versions` lacks one edit."""
    draws = Draws(sample)
    cases = list(harmed)[:_MOST_CASES]

    def credit(version: str) -> int:
        passed = failed = 0
        for case in cases:
            for score in scores(draws.outcomes(version, case), harmed[case]):
                passed += score
                failed += len(harmed[case]) - score
        return passed - _FAILURE_COSTS * failed

    leaders = list(versions)
    for _ in range(_ROUNDS):
        # Each failure rules a version out, so a round stays small until one version is left.
        times = max(_CONVINCING - credit(leaders[0]), 1) if len(leaders) == 1 else 1
        wanted = []
        for version in leaders:
            ran = sum(len(draws.outcomes(version, case)) for case in cases)
            for run in range(ran, ran + min(times, _MOST_AT_ONCE)):
                wanted.append((version, cases[run % len(cases)], "locate"))
        try:
            draws.run(wanted)
        except Unmeasured:
            return None
        best = max(map(credit, versions))
        leaders = [version for version in versions if credit(version) == best]
        if best <= _HOPELESS:
            return None
        if best >= _CONVINCING:
            return leaders[0]
    return None
