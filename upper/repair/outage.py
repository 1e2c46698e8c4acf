"""Tell a patch that makes the agent run out of time from a provider that has stopped answering."""

from upper.repair.candidate import Candidate
from upper.repair.gate import Draw, GateResult


def unless_an_outage(candidate: Candidate, result: GateResult) -> GateResult:
    """Return the result, or `environment` if it rests on timeouts that the old skill now has too.

    The old skill is run once more, on a case that it used to finish.
    """
    if result.verdict == "accepted" or result.reason == "environment" or not candidate.old.runnable:
        return result
    history = candidate.run.history
    old = {case.key: case for case in history.of(candidate.old.plan)}
    for case in history.of(candidate.new.plan):
        timed_out = bool(case.own) and case.own[-1].fault == "timeout"
        finished_before = case.key in old and any(trial.fault is None for trial in old[case.key].known)
        if not (timed_out and finished_before):
            continue
        (control,) = candidate.sampler()([Draw("old", case.key, "control", len(old[case.key].known))])
        if control.fault != "timeout" and control.measured:
            return result
        detail = (
            f"The patch cannot be judged. {case.key} ran out of time with it, and the old skill, "
            f"which used to finish, now does not either: {control.error}"
        )
        return GateResult("inconclusive", "environment", detail, [case.key])
    return result
