"""Search once for harm from all the patches of an audit, and take back those that do it."""

from upper.repair.candidate import Candidate
from upper.repair.commands import command
from upper.repair.gate import GateResult, prove_no_harm
from upper.repair.gate.culprit import healed_version
from upper.repair.git.merge import merge
from upper.repair.journal import Cleared, Patch
from upper.repair.lifecycle import revert_patch
from upper.repair.run import RepairRun
from upper.repair.unsearched import unsearched_patches
from upper.repair.version import case_ids
from upper.results.repair import Blocker
from upper.system.events import Notice, emit
from upper.system.text import plural


class ShareHarmSearch:
    def __init__(self) -> None:
        self._gave_up = False

    def next_task(self, run: RepairRun) -> list[Patch] | None:
        return None if self._gave_up else unsearched_patches(run.repair.journal)

    def propose(self, run: RepairRun, task: list[Patch]) -> None:
        repair = run.repair
        whole = task[0].model_copy(update={"files": repair.snapshots.put(repair.tip_files), "left_out": []})
        candidate = Candidate(run, whole, repair.stored_version(whole.base), repair.tip)
        # Each patch has met the script tests already.
        result = prove_no_harm(candidate.sampler(), candidate.gate_cases())
        if result.verdict == "accepted":
            repair.journal.append(Cleared(patches=[patch.number for patch in task]))
            emit(Notice(f"{repair.name}: one search for {plural(len(task), 'commit')}. {result.detail}"))
        elif result.verdict == "rejected":
            for patch in reversed(_culprits(candidate, task, result)):
                _take_back(run, patch, result)
        else:
            self._gave_up = True
            detail = f"The audit's patches pass their tests, but could not be searched for harm. {result.detail}"
            step = f"Mend what keeps the cases from running, then run `{command(repair, 'fix')}` again."
            run.block(Blocker(cause="environment", cases=[], detail=detail, next_step=step), whole_repair=True)


def _culprits(candidate: Candidate, patches: list[Patch], result: GateResult) -> list[Patch]:
    """Return the one patch without which the harm is gone. If there is none, each has to prove itself alone."""
    repair = candidate.run.repair
    plans = {}
    for patch in patches:
        without = merge(repair.snapshots.get(patch.files), repair.tip_files, repair.snapshots.get(patch.base))
        if not without.conflicts:
            plans[f"without-{patch.number}"] = candidate.plan_of(repair.version(without.files))
    if len(patches) == 1 or not plans or not result.harmed:
        return patches
    healed = healed_version(candidate.sampler(plans), list(plans), result.harmed)
    return [patch for patch in patches if f"without-{patch.number}" == healed] or patches


def _take_back(run: RepairRun, patch: Patch, result: GateResult) -> None:
    repair = run.repair
    attempt = next(attempt for attempt in repair.journal.attempts if attempt.number == patch.number)
    harm = {"reason": "regression", "detail": result.detail, "cases": case_ids(repair.tip.plan, result.cases)}
    revert_patch(repair, attempt.model_copy(update=harm))
    emit(Notice(f"{repair.name}: patch {patch.number} is taken back. {result.detail}"))
