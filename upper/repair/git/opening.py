"""Find a skill's open repair or start one, under the lock that keeps other processes off."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from upper.evaluate.options import TrialOptions
from upper.repair.git.applying import undo_cut_off_apply
from upper.repair.git.branch import Repair
from upper.repair.git.recovery import recover_repair
from upper.repair.git.repository import Repository
from upper.repair.git.sync import sync
from upper.repair.journal import Closed, Opened
from upper.repair.running import busy_error, marked_running
from upper.results.state import open_state_dir, state_dir
from upper.skill.find import SkillLocation
from upper.skill.read import read_skill
from upper.system.events import Notice, emit


def repairs_of(location: SkillLocation, options: TrialOptions) -> Iterator[Repair]:
    """Newest first, ended ones too."""
    state = state_dir(location.root, options.state_dir).resolve()
    return (Repair(location, options, state / f"fix-{number}") for number in range(_last_number(state), 0, -1))


def find_repair(location: SkillLocation, options: TrialOptions) -> Repair | None:
    """The open repair, to look at. Changing one needs `locked_repair`."""
    for repair in repairs_of(location, options):
        # A `fix` that only checked some other branch, with the repair merged into it, does not end that repair.
        if not any(record.how == "nothing_to_repair" for record in repair.journal.all(Closed)):
            repair.follow_rename()
            return repair if repair.is_open() else None
    state = state_dir(location.root, options.state_dir)
    return recover_repair(location, options, f"fix-{_last_number(state) + 1}")


@contextmanager
def repair_lock(location: SkillLocation, options: TrialOptions) -> Iterator[Path]:
    """The system frees it when its process dies, so it is never stale."""
    state = open_state_dir(location.root, options.state_dir).resolve()
    lock = FileLock(state / "repair.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise busy_error(location.root, options.state_dir) from None
    try:
        with marked_running(state):
            yield state
    finally:
        lock.release()


@contextmanager
def locked_repair(
    location: SkillLocation, options: TrialOptions, first: Callable[[Repair], None] | None = None
) -> Iterator[Repair]:
    """The open repair, or a new one, with the user's latest edits merged in. `first` gets it before that."""
    with repair_lock(location, options) as state:
        repair = find_repair(location, options) or _open(location, options, state)
        undo_cut_off_apply(repair)
        if first:
            first(repair)
        sync(repair)
        yield repair


def _open(location: SkillLocation, options: TrialOptions, state: Path) -> Repair:
    name = read_skill(location.root).name
    around = Repository.around(location.root)
    private = around is None or not around.is_writable()
    if around and private:
        emit(Notice(f"{around.top} cannot be written, so the branch goes in a private repository in {state}."))
    repair = Repair(location, options, state / f"fix-{_last_number(state) + 1}")
    repair.journal.append(Opened(skill=name, private=private))
    return repair


def _last_number(state: Path) -> int:
    suffixes = (folder.name.removeprefix("fix-") for folder in state.glob("fix-*"))
    return max((int(suffix) for suffix in suffixes if suffix.isdecimal()), default=0)
