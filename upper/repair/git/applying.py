"""Write a repair into the user's files, so that even a kill half-way can be taken back."""

from contextlib import suppress
from pathlib import Path

from upper.repair.git.branch import Repair
from upper.repair.git.merge import merge
from upper.repair.git.user_files import put_files, read_without
from upper.repair.journal import Closed
from upper.results.state import read_stored
from upper.results.store import FORMAT_VERSION
from upper.skill.snapshot import Snapshot
from upper.system.errors import UpperError
from upper.system.events import Notice, emit
from upper.system.files import inside, write_json

# While it exists, it names the touched files as they were and as they are to be.
_PLAN = "applying.json"


def write_to_folder(repair: Repair, files: Snapshot) -> list[str]:
    """Make the user's folder hold this version, and close the repair. Returns the paths that changed."""
    before, after = repair.user.on_disk, repair.user.working(files)
    changes = before.changes_to(after)
    for path in changes:
        if inside(repair.home, Path(path).parent) is None:
            raise UpperError("this path leads out of the skill through a link", repair.home / path)
    plan = {
        "format_version": FORMAT_VERSION,
        "before": repair.snapshots.put(before.select(changes.__contains__)),
        "after": repair.snapshots.put(after.select(changes.__contains__)),
    }
    write_json(repair.folder / _PLAN, plan)
    try:
        put_files(repair.home, changes)
    except BaseException:
        with suppress(OSError, UpperError):
            _take_back(repair)
        raise
    repair.journal.append(Closed(how="applied"))
    (repair.folder / _PLAN).unlink()
    return list(changes)


def was_cut_off(repair: Repair) -> bool:
    return (repair.folder / _PLAN).exists()


def undo_cut_off_apply(repair: Repair) -> None:
    """Put back what a killed `apply` wrote. Call it under the lock, before anything reads `repair.user`."""
    if was_cut_off(repair):
        _take_back(repair)
        emit(Notice("An earlier `upper apply` was cut off, so the files that it had written were put back first."))


def _take_back(repair: Repair) -> None:
    """By a merge, which keeps whatever the user has edited since."""
    plan_file = repair.folder / _PLAN
    plan = read_stored(plan_file)
    before, after = repair.snapshots.get(plan["before"]), repair.snapshots.get(plan["after"])
    for folder in {(repair.home / path).parent for path in (*before, *after)}:
        for half_written in folder.glob(".upper-*.tmp"):
            half_written.unlink()
    on_disk = read_without(repair.home, repair.state)
    restored = merge(after, on_disk, before)
    if restored.conflicts:
        raise UpperError(
            "an `upper apply` was cut off, and cannot be taken back because you have edited this file since. "
            f"Undo that edit, or delete {plan_file} to go on with your files as they are",
            repair.home / restored.conflicts[0],
        )
    put_files(repair.home, on_disk.changes_to(restored.files))
    plan_file.unlink()
