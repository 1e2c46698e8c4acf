"""Search once for harm from all the patches of an audit, and take back those that do it."""

from upper.repair.candidate import Candidate
from upper.repair.commands import command
from upper.repair.gate import GateResult, prove_no_harm
from upper.repair.gate.culprit import healed_version
from upper.repair.git.merge import merge
from upper.repair.journal import Cleared, Patch
from upper.repair.lifecycle import CannotUndo, revert_patch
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
                try:
                    _take_back(run, patch, result)
                except CannotUndo:
                    emit(Notice(f"{repair.name}: patch {patch.number} cannot be taken back. {result.detail}"))
                    self._give_up(run, _lasting_harm(run, patch, result))
                    return
        else:
            detail = f"The audit's patches pass their tests, but could not be searched for harm. {result.detail}"
            step = f"Mend what keeps the cases from running, then run `{command(repair, 'fix')}` again."
            self._give_up(run, Blocker(cause="environment", cases=[], detail=detail, next_step=step))

    def _give_up(self, run: RepairRun, blocker: Blocker) -> None:
        self._gave_up = True
        run.block(blocker, whole_repair=True)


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


def _lasting_harm(run: RepairRun, patch: Patch, result: GateResult) -> Blocker:
    """Return the blocker for a patch that cannot be reverted. It lists no case, so the fixer still works on them."""
    draft, fix, discard = (command(run.repair, verb) for verb in ("draft", "fix", "discard"))
    detail = (
        f"Patch {patch.number} ({patch.summary}) failed the search for harm, "
        f"and cannot be taken back, since its lines were changed again. {result.detail}"
    )
    step = (
        f"Edit the harm out of the copy that `{draft}` makes, send it with `upper try`, and run `{fix}` again. "
        f"Or drop the repair with `{discard}`."
    )
    return Blocker(cause="unknown", cases=[], detail=detail, next_step=step)
