"""A patch must not escape a check by making its output too large for the judge to see."""

from collections.abc import Mapping, Sequence

from upper.repair.gate.draws import GateResult, Outcome

OutcomesByCase = Mapping[str, Sequence[Outcome]]


def newly_unscored(old: OutcomesByCase, new: OutcomesByCase) -> GateResult | None:
    """Refuse the patch if a check that was scored without it is never scored with it."""
    hidden = []
    for case, outcomes in new.items():
        if not outcomes:
            continue
        always_unseen = frozenset.intersection(*(outcome.unseen for outcome in outcomes))
        if any(always_unseen - outcome.unseen for outcome in old.get(case, ())):
            hidden.append(case)
    if not hidden:
        return None
    detail = f"With the patch the judge can no longer see what a check of {', '.join(hidden)} is about."
    return GateResult("rejected", "regression", detail, hidden)
