"""Look at the open repair, or end it: `status`, `apply`, `discard`, and taking a patch back."""

from typing import Any, Literal

from pydantic import BaseModel

from upper.evaluate.options import TrialOptions
from upper.evaluate.subject import Subject, load_subject
from upper.repair.git.branch import Repair
from upper.repair.git.merge import merge
from upper.repair.git.opening import find_repair, repair_lock
from upper.repair.git.sync import sync
from upper.repair.journal import Closed, Decided
from upper.repair.running import is_running
from upper.repair.summary import SUMMARY, read_summary
from upper.results.repair import Attempt, SkillOutcome
from upper.results.state import forget_last, read_last, state_dir
from upper.skill.diff import unified_diff
from upper.skill.find import SkillLocation
from upper.skill.versions import raise_version
from upper.system.errors import UpperError
from upper.system.events import Notice, emit
from upper.system.secrets import redact

Where = Literal["branch", "folder"]


class RepairState(BaseModel):
    state: Literal["none", "open", "running"]
    branch: str | None = None
    last: dict[str, Any] | None = None
    repository: str | None = None
    summary: SkillOutcome | None = None
    outdated: bool = False
    """The branch has changed since it was tested, so there is no summary."""
    waiting: list[Attempt] = []
    diff: str = ""
    """What the repair would change in the user's folder."""


class Applied(BaseModel):
    applied: bool
    files: list[str] = []
    conflicts: list[str] = []
    branch: str | None = None


class Discarded(BaseModel):
    discarded: bool
    branch: str | None = None
    commit: str | None = None


def repair_status(location: SkillLocation, options: TrialOptions) -> RepairState:
    folder = state_dir(location.root, options.state_dir)
    running, last = is_running(folder), read_last(folder)
    if (repair := find_repair(location, options)) is None:
        return RepairState(state="running" if running else "none", last=last)
    summary = read_summary(repair)
    outdated = bool(summary and summary.commit not in (None, repair.tip_commit))
    return RepairState(
        state="running" if running else "open",
        branch=repair.branch,
        last=last,
        repository=str(repair.repository.location),
        summary=None if outdated else summary,
        outdated=outdated,
        waiting=[attempt for attempt, _ in repair.journal.waiting],
        diff=redact(unified_diff(repair.last_seen_folder, repair.tip_files)) if repair.has_commits else "",
    )


def subject_on(location: SkillLocation, on: Where | None, options: TrialOptions) -> Subject:
    """The branch, with the user's latest edits, while a repair has commits; else the folder."""
    if on not in (None, "branch", "folder"):
        raise UpperError(f"--on takes branch or folder, not {on!r}")
    repair = None if on == "folder" else find_repair(location, options)
    if on == "branch" and not (repair and repair.branch):
        raise UpperError("--on branch needs an open repair; `upper fix` or `upper draft` starts one", location.root)
    if repair is None or not repair.branch:
        emit(Notice(f"Using the folder {location.root}."))
        return load_subject(location.root, location.suite_file)
    emit(Notice(f"Using the branch {repair.branch}; `--on folder` uses your files instead."))
    return repair.version(repair.require_merged_edits()).subject


def apply_repair(location: SkillLocation, options: TrialOptions) -> Applied:
    """Merge the branch into the user's files, whole or not at all. Nothing is staged or committed."""
    _require_repair(location, options)
    with repair_lock(location, options):
        repair = _require_repair(location, options)
        if repair.is_checked_out:
            raise UpperError(f"{repair.branch} is checked out; first switch back to the branch that should get it")
        merged = repair.with_user_edits()
        if merged.conflicts:
            return Applied(applied=False, conflicts=merged.conflicts, branch=repair.branch)
        if not repair.has_commits or repair.tip_files == repair.last_seen_folder:
            return Applied(applied=False, branch=repair.branch)
        kept = (attempt for attempt in repair.journal.attempts if attempt.commit and not attempt.undone)
        changes = [attempt.summary for attempt in kept if attempt.reason != "eval_change"]
        bump = changes and merged.files != repair.user.stored
        written = repair.user.write(raise_version(merged.files, changes) if bump else merged.files)
        repair.journal.append(Closed(how="applied"))
        return Applied(applied=True, files=written, branch=repair.branch)


def discard_repair(location: SkillLocation, options: TrialOptions) -> Discarded:
    if find_repair(location, options) is None:
        return Discarded(discarded=False)
    with repair_lock(location, options):
        repair = _require_repair(location, options)
        commit = repair.tip_commit if repair.branch else None
        if repair.branch:
            repair.repository.delete_branch(repair.branch)
        repair.journal.append(Closed(how="discarded"))
        return Discarded(discarded=True, branch=repair.branch, commit=commit)


def undo_last_patch(location: SkillLocation, options: TrialOptions) -> Attempt:
    """Revert the latest patch on the branch, with the sibling cases that were added for it."""
    _require_repair(location, options)
    with repair_lock(location, options):
        repair = _require_repair(location, options)
        sync(repair)
        patches = repair.journal.patches
        for attempt in reversed([a for a in repair.journal.attempts if a.commit and not a.undone]):
            _revert(repair, attempt)
            if attempt.number not in patches or patches[attempt.number].purpose != "sibling":
                return attempt
    raise UpperError("the repair has no patch to undo")


def _revert(repair: Repair, attempt: Attempt) -> None:
    read = repair.repository.read
    merged = merge(read(attempt.commit), repair.tip_files, read(f"{attempt.commit}^"))
    if merged.conflicts:
        raise UpperError(
            "the patch cannot be undone, since this file changed after it", repair.home / merged.conflicts[0]
        )
    repair.commit(
        merged.files, f'Revert "{" ".join(attempt.summary.split())}"\n\nThis reverts commit {attempt.commit}.\n'
    )
    repair.journal.append(Decided(attempt=attempt.model_copy(update={"undone": True})))
    (repair.folder / SUMMARY).unlink(missing_ok=True)
    forget_last(repair.state)


def _require_repair(location: SkillLocation, options: TrialOptions) -> Repair:
    if (repair := find_repair(location, options)) is None:
        raise UpperError(
            "no repair is open; `upper fix` starts one, or give the --state-dir that you used", location.root
        )
    return repair
