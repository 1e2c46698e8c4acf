"""Look at the open repair, or end it: `status`, `apply`, `discard`, and taking a patch back."""

from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel

from upper.evaluate.options import TrialOptions
from upper.evaluate.subject import Subject, load_subject
from upper.repair.git.applying import undo_cut_off_apply, was_cut_off, write_to_folder
from upper.repair.git.authorship import commits_only_here, untested_files
from upper.repair.git.branch import Repair, is_named_by_upper
from upper.repair.git.commit_message import revert_message
from upper.repair.git.merge import merge
from upper.repair.git.opening import find_repair, repair_lock
from upper.repair.git.repository import Repository
from upper.repair.git.sync import sync
from upper.repair.journal import Closed, Decided
from upper.repair.reopening import reopen_after_discard
from upper.repair.running import is_running
from upper.repair.summary import SUMMARY, read_summary
from upper.report.escape import escaped
from upper.results.repair import Attempt, SkillOutcome
from upper.results.state import forget_last, read_last, state_dir
from upper.skill.diff import unified_diff
from upper.skill.find import SkillLocation
from upper.skill.snapshot import Snapshot
from upper.skill.versions import raise_version
from upper.system.errors import UpperError
from upper.system.events import Notice, emit, warn
from upper.system.git import GitError
from upper.system.secrets import redact
from upper.system.text import clip

Where = Literal["branch", "folder"]


class CannotUndo(UpperError):
    """A later change to the same lines is in the way of a patch's revert."""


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
    untested: list[str] = []
    """The files in which the applied version differs from what upper tested."""

    def describe(self) -> str:
        if self.conflicts:
            return (
                f"Nothing was changed: your edits conflict with {self.branch} in {', '.join(self.conflicts)}. "
                "Undo them there and apply again; `upper status --diff` shows the repair."
            )
        if not self.applied:
            return "The repair holds no accepted patch, so there is nothing to apply."
        return f"Applied {self.branch} to your files: {', '.join(self.files) or 'they held it already'}."


class Discarded(BaseModel):
    discarded: bool
    branch: str | None = None
    commit: str | None = None
    kept: str | None = None
    """The branch that still holds the commits, if the user had made any of them or had renamed it."""

    def describe(self) -> str:
        if not self.discarded:
            return "No repair is open."
        if self.kept and self.kept == self.branch:
            return f"Discarded the repair. {self.kept} stays, since you gave it that name."
        if self.kept:
            return f"Discarded the repair. {self.branch} held commits that are not upper's, so it is now {self.kept}."
        if self.commit:
            return f"Discarded the repair and deleted {self.branch} (was {self.commit[:12]})."
        return "Discarded the repair."


def repair_status(location: SkillLocation, options: TrialOptions) -> RepairState:
    folder = state_dir(location.root, options.state_dir)
    running, last = is_running(folder), read_last(folder)
    if (repair := find_repair(location, options)) is None:
        return RepairState(state="running" if running else "none", last=last)
    if was_cut_off(repair) and not running:
        warn("An `upper apply` was cut off, so your files may hold a part of the repair. Run it again.")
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
        undo_cut_off_apply(repair)
        merged = repair.with_user_edits()
        if merged.conflicts:
            return Applied(applied=False, conflicts=merged.conflicts, branch=repair.branch)
        if not repair.has_commits or repair.tip_files == repair.last_seen_folder:
            return Applied(applied=False, branch=repair.branch)
        summary = read_summary(repair)
        untested = untested_files(repair, merged.files, summary)
        written = write_to_folder(repair, _as_new_release(repair, merged.files))
        _note_ended(repair)
        if untested:
            warn(
                f"This version was never tested: it holds changes to {clip(', '.join(untested), 300)} "
                "that upper did not run the evals on. `upper run` tests it."
            )
        for finding in summary.findings if summary and not untested else ():
            if finding.passes_now:
                warn(f"{finding.test} passes now, but this is not proven to be mended: {finding.summary}")
            elif finding.still_fails:
                warn(f"{finding.test} still fails, since this is not mended yet: {finding.summary}")
        return Applied(applied=True, files=written, branch=repair.branch, untested=untested)


def _as_new_release(repair: Repair, files: Snapshot) -> Snapshot:
    """`files` with a raised version and a changelog entry, if the repair changes more than the evals."""
    changes = []
    for attempt in repair.journal.attempts:
        if attempt.commit and not attempt.undone and attempt.reason != "eval_change":
            changes.append(escaped(attempt.summary) or f"Patch {escaped(repair.name)}")
    if not changes or files == repair.user.stored:
        return files
    return raise_version(files, changes)


def _note_ended(repair: Repair) -> None:
    with suppress(GitError):  # Applying must work where a sandbox lets upper only read the repository.
        repair.repository.note_ended(str(repair.tip_commit))


def discard_repair(location: SkillLocation, options: TrialOptions) -> Discarded:
    """Close the repair and delete its branch. No commit or review comment of the user's is lost with it."""
    if find_repair(location, options) is None:
        return Discarded(discarded=False)
    with repair_lock(location, options):
        repair = _require_repair(location, options)
        undo_cut_off_apply(repair)
        done = Discarded(discarded=True, branch=repair.branch)
        if repair.branch:
            done.commit = repair.tip_commit
            done.kept = _give_up_branch(repair, repair.branch, str(repair.tip_commit))
        reopen_after_discard(repair)
        repair.journal.append(Closed(how="discarded"))
        return done


def _give_up_branch(repair: Repair, branch: str, tip: str) -> str | None:
    """Delete the branch. Returns the branch on which its commits stay, if any is needed."""
    if not is_named_by_upper(branch):
        _note_ended(repair)
        return branch
    repository = repair.repository
    repository.require_not_checked_out(branch)
    kept = None
    if commits_only_here(repair):
        kept = f"upper-kept/{branch.removeprefix('upper')[1:]}-{tip[:8]}"
        repository.create_branch(kept, tip)
    repository.delete_branch(branch)
    return kept


def undo_last_patch(location: SkillLocation, options: TrialOptions) -> Attempt:
    """Revert the latest patch on the branch, with the sibling cases that were added for it."""
    _require_repair(location, options)
    with repair_lock(location, options):
        repair = _require_repair(location, options)
        undo_cut_off_apply(repair)
        sync(repair)
        patches = repair.journal.patches
        for attempt in reversed([a for a in repair.journal.attempts if a.commit and not a.undone]):
            revert_patch(repair, attempt)
            if attempt.number not in patches or patches[attempt.number].purpose != "sibling":
                return attempt
    raise UpperError("the repair has no patch to undo")


def revert_patch(repair: Repair, attempt: Attempt) -> None:
    read = repair.repository.read
    merged = merge(read(attempt.commit), repair.tip_files, read(f"{attempt.commit}^"))
    if merged.conflicts:
        raise CannotUndo(
            "the patch cannot be undone, since this file changed after it", repair.home / merged.conflicts[0]
        )
    repair.commit(merged.files, revert_message(attempt))
    repair.journal.append(Decided(attempt=attempt.model_copy(update={"undone": True})))
    (repair.folder / SUMMARY).unlink(missing_ok=True)
    forget_last(repair.state)


def _require_repair(location: SkillLocation, options: TrialOptions) -> Repair:
    if (repair := find_repair(location, options)) is None:
        Repository.around(location.root)  # Raises if Git refuses the repository, which is then the reason.
        advice = "`upper fix` starts one. If you gave it a --state-dir, give that here too"
        raise UpperError(f"no repair is open, or it was applied or discarded already. {advice}", location.root)
    return repair
