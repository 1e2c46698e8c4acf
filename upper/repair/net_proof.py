"""Prove the claim "net gain": the suite as a whole does better, though a few cases may break."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from upper.improve.net import LEVEL, is_proven, measure_net_gain
from upper.repair.candidate import Candidate, broken_script_tests
from upper.repair.claims import GainsOverall
from upper.repair.gate import GateResult, prove_no_harm
from upper.repair.gate.decide import unjudged
from upper.repair.gate.draws import Outcome, Unmeasured, describe_p
from upper.repair.gate.harm import RUNS_FOR_A_FAILURE
from upper.repair.gate.unscored import OutcomesByCase, newly_unscored
from upper.repair.scored import draw_scored
from upper.repair.version import Plan
from upper.report.words import listed
from upper.results.proof import NetGain
from upper.results.trial import Trial

_LEAST_GAINS = 5
"""Fewer cases than this cannot reach the level, even if all of them gain."""


def prove_net_gain(candidate: Candidate, claim: GainsOverall) -> GateResult:
    """Run each case once on each version, and take one look."""
    broken = broken_script_tests(candidate)
    if broken:
        return broken
    old, new = candidate.old.plan, candidate.new.plan
    keys = []
    for key, request in new.items():
        if key in old and (claim.cases is None or request.case.id in claim.cases):
            keys.append(key)
    try:
        gain = measure_net_gain(*_draw_both(candidate, keys))
    except Unmeasured as gap:
        return unjudged(gap)
    candidate.net_gain = gain
    if not is_proven(gain):
        detail = f"No net gain was shown: {describe(gain)}. Acceptance needs p <= {float(LEVEL)}, and no fewer passes."
        if len(gain.gained) < _LEAST_GAINS and gain.gained and not gain.broken:
            detail += " So few gains can only be proved by --accept strict, which repeats the cases."
        return GateResult("rejected", "no_gain", detail, gain.broken)
    unscored = _confirm_unscored(candidate)
    if unscored:
        return unscored
    # No gain of its own lets a skill take the requests of the skills beside it.
    neighbours = [key for key in candidate.gate_cases() if key not in new]
    if neighbours:
        result = prove_no_harm(candidate.sampler(), neighbours)
        if result.verdict != "accepted":
            return result
    if gain.broken:
        candidate.flags.append(f"accepted for its net gain, though these did worse: {', '.join(gain.broken)}")
    return GateResult("accepted", "net_gain", f"The suite gains as a whole: {describe(gain)}.", gain.gained)


def describe(gain: NetGain) -> str:
    passing = f"of {gain.cases} cases, {gain.passed_after} pass with the patch and {gain.passed_before} without"
    moved = f"{len(gain.gained)} did better and {len(gain.broken)} worse"
    return f"{passing}; {moved} ({describe_p(Fraction(gain.p))})"


def pointing_to_net(candidate: Candidate, result: GateResult) -> GateResult:
    """Add to a refusal for harm that `--accept net` may keep the patch, if the runs so far show a clear gain."""
    if result.reason != "regression" or _unscored_so_far(candidate):
        return result
    gain = measure_net_gain(_first_scores(candidate, candidate.old.plan), _first_scores(candidate, candidate.new.plan))
    if not is_proven(gain):
        return result
    advice = (
        f"Yet the suite as a whole gains: {describe(gain)}. "
        f"If you can accept the harm to {listed(gain.broken or result.cases)}, use --accept net."
    )
    return replace(result, detail=f"{result.detail} {advice}")


def _confirm_unscored(candidate: Candidate) -> GateResult | None:
    """One long output may be chance, so a case with a newly unscored check is run again before it refuses the patch."""
    suspected = _unscored_so_far(candidate)
    if suspected is None:
        return None
    history = candidate.run.history
    cases = [case for case in history.of(candidate.new.plan) if case.key in suspected.cases]
    history.run_until(cases, RUNS_FOR_A_FAILURE, "Checking what the judge can see")
    return _unscored_so_far(candidate)


def _unscored_so_far(candidate: Candidate) -> GateResult | None:
    """Every known trial counts, so the sample that the patch was chosen on does too."""
    return newly_unscored(_outcomes(candidate, candidate.old.plan), _outcomes(candidate, candidate.new.plan))


def _outcomes(candidate: Candidate, plan: Plan) -> OutcomesByCase:
    outcomes = {}
    for case in candidate.run.history.of(plan):
        outcomes[case.key] = [Outcome.of(trial) for trial in case.known]
    return outcomes


def _first_scores(candidate: Candidate, plan: Plan) -> dict[str, Trial]:
    return {case.key: case.known[0] for case in candidate.run.history.of(plan) if case.known}


def _draw_both(candidate: Candidate, keys: list[str]) -> tuple[Mapping[str, Trial], Mapping[str, Trial]]:
    """The draws are not named after the patch, so every patch to one version meets the same old trials."""
    requests = [candidate.old.plan[key] for key in keys] + [candidate.new.plan[key] for key in keys]
    sides = ["old"] * len(keys) + ["new"] * len(keys)
    trials = draw_scored(candidate.run.history, requests, "net", "Old against new, on the whole", sides)
    old, new, lost = {}, {}, {}
    for key, before, after in zip(keys, trials[: len(keys)], trials[len(keys) :], strict=True):
        if before.measured and after.measured:
            old[key], new[key] = before, after
        elif before.measured:
            # Leaving it out would hide what the patch may have broken.
            lost[key] = after
        elif before.status == "ERROR":
            lost[key] = before
    if lost:
        raise Unmeasured(lost)
    return old, new
