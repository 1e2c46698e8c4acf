"""Choose among candidate patches by a cheap run on cases that the fixer saw. That proves nothing; the gate does."""

from collections.abc import Sequence

from upper.improve.net import scores
from upper.repair import guards
from upper.repair.fixers.protocol import Proposal
from upper.repair.history import CaseHistory
from upper.repair.run import RepairRun
from upper.repair.version import Version
from upper.system.events import Notice, emit

_LEAST_PASSING = 4


def best_candidate(
    run: RepairRun, proposals: Sequence[Proposal], failing: Sequence[CaseHistory], passing: Sequence[CaseHistory]
) -> Proposal | None:
    """Return the candidate that gains most, or None if none does better than the last version.

    If the guards would refuse them all, the first is returned, so that its refusal goes on record.
    """
    versions = [run.repair.version(run.repair.without_ignored(proposal.files)) for proposal in proposals]
    sound = [at for at, version in enumerate(versions) if _passes_the_guards(run, version)]
    if not sound:
        return proposals[0] if proposals else None
    cases = [*failing, *passing[: max(len(failing), _LEAST_PASSING)]]
    wanted = [(versions[at].plan[case.key], "sample") for at in sound for case in cases]
    trials = iter(run.history.draw(wanted, "Trying the candidates"))
    leads = {}
    for at in sound:
        leads[at] = 0
        for case in cases:
            before, after = scores(case.known[0], next(trials))
            leads[at] += after - before
    # Of equals the shorter wins, since every use of the skill pays for its length.
    best = max(sound, key=lambda at: (leads[at], -len(versions[at].subject.skill.body)))
    if leads[best] <= 0:
        emit(Notice("No candidate did better on the sample, so none goes on to the proof."))
        return None
    return proposals[best]


def _passes_the_guards(run: RepairRun, new: Version) -> bool:
    """Nothing is run that the guards have not read."""
    old = run.repair.tip
    change = guards.Change(old.files, new.files, old.suite, new.suite, new.suite_error, run.repair.home.name)
    found = guards.review(change, guards.GuardSettings(max_growth=run.settings.max_growth))
    return found.refusal is None and found.kind != "evals" and not new.plan_error
