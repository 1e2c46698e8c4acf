"""Take the user's latest edits onto the repair's branch."""

import re

from upper.repair.git.branch import Repair
from upper.repair.git.merge import Merged, merge
from upper.repair.journal import Synced
from upper.skill.snapshot import Snapshot
from upper.system.errors import UpperError


def sync(repair: Repair) -> None:
    if repair.has_commits:
        _merge_edits(repair)
    elif not _still_starts_here(repair):
        _take_in(repair, repair.user.head, repair.user.stored, repair.user.stored, start=True)


def is_taken_in(message: str, *, uncommitted: bool = False) -> bool:
    """Whether a commit with this message is upper's copy of the user's edits, or only of uncommitted ones."""
    edits = "uncommitted edits" if uncommitted else "(uncommitted )?edits"
    return re.fullmatch(rf"(Take in your {edits} to .*|Start from .* as it is)\s*", message) is not None


def _still_starts_here(repair: Repair) -> bool:
    last, user = repair.journal.last(Synced), repair.user
    if last is None or (last.base, last.on) != (user.head, repair.repository.current_branch()):
        return False
    return repair.repository.read(last.commit) == user.stored


def _merge_edits(repair: Repair) -> None:
    before = repair.last_seen_folder
    if before == repair.user.stored:
        return
    files = repair.require_merged_edits()
    if files != repair.tip_files:
        _require_own_branch(repair)
    seen = _without_previewed_patches(repair, before, files)
    if (files, seen) != (repair.tip_files, before):
        _take_in(repair, repair.tip_commit, files, seen, start=False)


def _require_own_branch(repair: Repair) -> None:
    """What another of the user's branches holds or lacks is no edit, and must not end up on this one."""
    repository, home = repair.repository, repair.since_start[-1].on
    if home in (None, repository.current_branch()) or repair.is_checked_out:
        return
    there = repository.resolve(f"refs/heads/{home}")
    if there and repository.read(there) != repository.read(repair.user.head):
        raise UpperError(
            f"the open repair was made on {home}, where the skill differs from here. "
            "Switch back, or end that repair with `upper apply` or `upper discard`",
            repair.home,
        )


def _without_previewed_patches(repair: Repair, before: Snapshot, merged: Snapshot) -> Snapshot:
    """The user's folder less what they only copied from the branch. Putting that away must not undo the repair."""
    own = merge(repair.tip_files, before, merged)
    if not own.conflicts and not repair.is_checked_out:
        read = repair.repository.read
        own = merge(read(repair.since_start[-1].base), own.files, read(repair.user.head))
    fits = not own.conflicts and merge(own.files, repair.user.stored, merged) == Merged(merged, [])
    return own.files if fits else repair.user.stored


def _take_in(repair: Repair, parent: str | None, files: Snapshot, seen: Snapshot, *, start: bool) -> None:
    user, commit = repair.user, parent
    if commit is None or files != repair.repository.read(commit):
        what = "uncommitted edits" if user.uncommitted and not repair.repository.private else "edits"
        subject = f"Take in your {what} to {repair.name}" if commit else f"Start from {repair.name} as it is"
        commit = repair.repository.commit(commit, files, f"{subject}\n")
    on = repair.since_start[-1].on if repair.is_checked_out else repair.repository.current_branch()
    repair.move_to(commit)
    digest = repair.snapshots.put(seen)
    repair.journal.append(
        Synced(commit=commit, folder=digest, base=user.head, uncommitted=user.uncommitted, start=start, on=on)
    )
