"""The gate's steps in order, cheapest first.

Each function is pure in the trials that `sample` returns, so stored trials replay it for free.
"""

from collections.abc import Sequence
from dataclasses import replace

from upper.repair.gate.draws import REDRAWS, ChecksByCase, Draws, GateResult, Sampler, Unmeasured
from upper.repair.gate.gain import SCREENS, confirm, screen
from upper.repair.gate.harm import find_harm, first_runs, looks_harmful
from upper.results.trial import Trial
from upper.system.text import clip, plural


def prove_gain(sample: Sampler, cases: Sequence[str], failing: ChecksByCase, extra_rounds: int = 0) -> GateResult:
    """Accept a patch that gains on some of the `failing` checks and harms no check of `cases`."""
    if not failing:
        return GateResult("rejected", "no_gain", "No case fails, so the patch has nothing to mend.", [])
    draws = Draws(sample)
    cases = list(dict.fromkeys([*cases, *failing]))
    try:
        moved = screen(draws, failing)
        if not moved:
            detail = f"No check that had failed passed with the patch, in {SCREENS} runs each of {', '.join(failing)}."
            return GateResult("rejected", "no_gain", detail, list(failing))
        if looks_harmful(draws, failing):
            harm = find_harm(draws, cases, failing)
            if harm:
                return harm
        others = [case for case in cases if case not in moved]
        result = confirm(draws, moved, max(extra_rounds, 0), first_runs(draws, others, len(cases)))
        if result.verdict != "accepted":
            return result
        return _unless_harmful(result, draws, cases, failing)
    except Unmeasured as gap:
        return unjudged(gap)


def prove_no_harm(sample: Sampler, cases: Sequence[str]) -> GateResult:
    """Accept a patch that harms no check of `cases`."""
    try:
        return _unless_harmful(GateResult("accepted", "no_harm", "", []), Draws(sample), cases, {})
    except Unmeasured as gap:
        return unjudged(gap)


def unjudged(gap: Unmeasured) -> GateResult:
    """Return the verdict on a patch whose trials gave no score."""
    reasons = "; ".join(f"{case} ({_why(trial)})" for case, trial in gap.trials.items())
    detail = f"The patch cannot be judged, since {REDRAWS + 1} tries gave no score for {reasons}."
    return GateResult("inconclusive", "environment", detail, list(gap.trials))


def _unless_harmful(accepted: GateResult, draws: Draws, cases: Sequence[str], failing: ChecksByCase) -> GateResult:
    harm = find_harm(draws, cases, failing)
    if harm:
        return harm
    detail = f"{accepted.detail} No harm was found in {plural(len(cases) - len(draws.skipped), 'case')}."
    if draws.skipped:
        detail += f" Skipped with and without the patch: {', '.join(draws.skipped)}."
    return replace(accepted, detail=detail.strip())


def _why(trial: Trial) -> str:
    if trial.status == "SKIP":
        return "skipped on one side only"
    return clip(" ".join(trial.error.split()), 200) or trial.fault or "error"
