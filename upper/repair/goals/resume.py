"""Take up the patches that an earlier command left unfinished."""

from upper.repair.claims import Mends
from upper.repair.journal import Patch
from upper.repair.run import RepairRun
from upper.results.repair import Attempt


class ResumePatches:
    """Tests again each patch that was cut off, met an outage, or was held back by an eval that has since changed."""

    def __init__(self) -> None:
        self._taken_up: set[int] = set()

    def next_task(self, run: RepairRun) -> Patch | None:
        journal = run.repair.journal
        candidates = [journal.undecided] if journal.undecided else []
        for attempt, patch in journal.waiting:
            if _can_go_on(run, attempt, patch):
                candidates.append(patch)
        for patch in candidates:
            if patch.number not in self._taken_up:
                return patch
        return None

    def propose(self, run: RepairRun, task: Patch) -> Patch:
        self._taken_up.add(task.number)
        return task


def _can_go_on(run: RepairRun, attempt: Attempt, patch: Patch) -> bool:
    # A patch sent with `try` is the user's to approve, and their own edits may have outdated the fixer's.
    if patch.author == "user" or run.repair.journal.edited_since(patch):
        return False
    return attempt.reason == "environment" or (attempt.reason == "weakens_eval" and run.settings.allow_eval_edits)


def judged_by_other_evals(run: RepairRun, attempt: Attempt, patch: Patch) -> bool:
    """Whether the gate refused this patch for the sake of a case that has changed since."""
    if attempt.verdict != "rejected" or attempt.reason not in ("no_gain", "regression"):
        return False
    changed = run.repair.stored_version(patch.base).cases_changed_in(run.repair.tip)
    return any(case in changed for case in [*patch.about, *attempt.cases])


def patch_to_try_again(run: RepairRun, failing: list[str]) -> Patch | None:
    """Return the latest refused patch for one of these cases whose refusal no longer holds."""
    journal = run.repair.journal
    patches = journal.patches
    for attempt in reversed(journal.attempts):
        patch = patches.get(attempt.number)
        if patch is None or patch.purpose != "repair" or not set(failing).intersection(patch.about or attempt.cases):
            continue
        if judged_by_other_evals(run, attempt, patch):
            return patch.model_copy(update={"claim": Mends(), "left_out": []})
    return None
