"""What was edited in a copy of the skill, whenever that copy was made."""

from pathlib import Path

from upper.repair.git.branch import Repair
from upper.repair.git.links import with_links_restored
from upper.repair.git.merge import merge
from upper.repair.git.opening import repairs_of
from upper.repair.git.user_files import read_without
from upper.repair.journal import Drafted
from upper.skill.diff import unified_diff
from upper.skill.snapshot import Snapshot
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.text import clip


def edits_in(copy: Path, repair: Repair) -> tuple[Snapshot, Snapshot]:
    """The tip with the copy's edits, and the copy itself as Git would store it."""
    if copy == repair.home:
        warn("--from names the skill itself, whose edits count as your own and are not tested. Edit an `upper draft`.")
    on_disk = with_links_restored(read_without(copy, repair.state), repair.user.on_disk, repair.home)
    for base in _recorded_bases(copy, repair) or [_guessed_base(on_disk, repair)]:
        edited = repair.user.storable(on_disk, base)
        merged = merge(base, repair.tip_files, edited)
        if not merged.conflicts:
            return merged.files, edited
    problem = "this edit conflicts with the repair's branch; make it again in a fresh `upper draft`"
    raise UpperError(problem, copy / merged.conflicts[0])


def _recorded_bases(copy: Path, repair: Repair) -> list[Snapshot]:
    """What a draft was copied from. Of an ended repair, its accepted edits may or may not have been kept."""
    for known in repairs_of(repair.location, repair.options):
        if bases := [record.base for record in known.journal.all(Drafted) if record.path == str(copy)]:
            digests = bases[-1:] if known.folder == repair.folder else [bases[0], bases[-1]]
            return [known.snapshots.get(digest) for digest in digests]
    return []


def _guessed_base(on_disk: Snapshot, repair: Repair) -> Snapshot:
    """The known version that the copy differs from least."""
    patches = repair.journal.patches
    tips = (
        repair.snapshots.get(patches[a.number].files)
        for a in repair.journal.attempts
        if a.commit and a.number in patches
    )
    known = {files.digest: files for files in (repair.tip_files, repair.user.stored, repair.start.files, *tips)}
    base = min(known.values(), key=lambda files: _distance(repair.user.working(files), on_disk))
    if missing := [path for path in base if path not in on_disk and path in repair.user.on_disk]:
        names = clip(", ".join(missing), 300)
        warn(f"The copy lacks {names}, which the patch therefore deletes. If it is only old, edit an `upper draft`.")
    return base


def _distance(one: Snapshot, other: Snapshot) -> int:
    return sum(line.startswith(("+", "-")) for line in unified_diff(one, other).splitlines())
