"""The three steps in order, cheapest first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from upper.repair.gate.evidence import REDRAWS, Evidence, GateResult, Outcome, Sampler, Unmeasured
from upper.repair.gate.gain import SCREENS, confirm, screen
from upper.repair.gate.harm import find_harm
from upper.results.trial import Trial
from upper.system.text import clip, plural


def run_gate(
    sample: Sampler,
    cases: Sequence[str],
    failing: Mapping[str, Trial],
    *,
    need_gain: bool = True,
    extra_rounds: int = 0,
) -> GateResult:
    """A pure function of the trials that `sample` returns, so stored trials replay it for free.

    `failing` holds a failed trial of the old skill for each case that the patch is meant to mend.
    """
    evidence = Evidence(sample)
    every = list(dict.fromkeys([*cases, *failing]))
    before = {case: Outcome.of(failing[case]) for case in every if case in failing}
    try:
        result = _prove_gain(evidence, before, extra_rounds) if need_gain else _waive_gain(evidence, before)
        if result.verdict != "accepted":
            return result
        return find_harm(evidence, every, before) or replace(result, detail=_with_no_harm(result.detail, evidence))
    except Unmeasured as gap:
        reasons = "; ".join(f"{case} ({_why(trial)})" for case, trial in gap.trials.items())
        detail = f"The patch cannot be judged, since {REDRAWS + 1} tries gave no score for {reasons}."
        return GateResult("inconclusive", "environment", detail, list(gap.trials))


def _prove_gain(evidence: Evidence, before: Mapping[str, Outcome], extra_rounds: int) -> GateResult:
    if not before:
        return GateResult("rejected", "no_gain", "No case fails, so the patch has nothing to mend.", [])
    if claims := screen(evidence, before):
        return confirm(evidence, claims, max(extra_rounds, 0))
    detail = f"No check that had failed passed with the patch, in {SCREENS} runs each of {', '.join(before)}."
    return GateResult("rejected", "no_gain", detail, list(before))


def _waive_gain(evidence: Evidence, before: Mapping[str, Outcome]) -> GateResult:
    # Drawn as in the screen, so that a patch which has been through it pays for none of these again.
    evidence.run_patched(list(before), "screen")
    return GateResult("accepted", "no_harm", "", [])


def _with_no_harm(detail: str, evidence: Evidence) -> str:
    skipped = f" Skipped with and without the patch: {', '.join(evidence.skipped)}." if evidence.skipped else ""
    return f"{detail} No harm was found in {plural(len(evidence.patched), 'case')}.{skipped}".strip()


def _why(trial: Trial) -> str:
    if trial.status == "SKIP":
        return "skipped on one side only"
    return clip(" ".join(trial.error.split()), 200) or trial.fault or "error"
