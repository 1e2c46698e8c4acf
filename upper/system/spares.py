"""Reuse what is costly to write: a large file, or a folder of many.

A copy in a scratch folder belongs to that folder alone, so a trial may change it as it likes. If it is still untouched
when the folder goes, it is moved aside, and the next folder that needs the same thing gets it by a rename.
"""

import atexit
import itertools
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from upper.system.files import before_removal, scratch_dir, scratch_holding

State = tuple[int, ...]
Contents = dict[str, State]
"""The state of everything in a tree, by its path within the tree."""

_CLOCK_TICK_SECONDS = 0.02
_lock = threading.Lock()
_spares: defaultdict[str, list[tuple[Path, Contents]]] = defaultdict(list)
_numbers = itertools.count()
_shelves: list[Path] = []


def place_on_shelf() -> Path:
    """Return an unused path in a private folder that lasts as long as this process."""
    with _lock:
        if not _shelves:
            closing = ExitStack()
            _shelves.append(closing.enter_context(scratch_dir()))
            atexit.register(closing.close)
        return _shelves[0] / str(next(_numbers))


def write_or_reuse(key: str, target: Path, write: Callable[[Path], None]) -> None:
    """Make `target` what `write` would make it. Two targets with the same key must get the same thing."""
    scratch = scratch_holding(target)
    if scratch is None or os.path.lexists(target):
        write(target)
        return
    contents = _take_spare(key, target)
    if contents is None:
        write(target)
        contents = _state_within(target)
        # The file system's clock has to move on, or a change that follows at once would leave the same times.
        time.sleep(_CLOCK_TICK_SECONDS)
    itself = _state(os.lstat(target))
    before_removal(scratch, lambda: _keep_if_untouched(key, target, itself, contents))


def _take_spare(key: str, target: Path) -> Contents | None:
    with _lock:
        if not _spares[key]:
            return None
        spare, contents = _spares[key].pop()
    try:
        spare.rename(target)
    except OSError:
        return None
    return contents


def _keep_if_untouched(key: str, target: Path, itself: State, contents: Contents) -> None:
    with suppress(OSError):
        if _state(os.lstat(target)) != itself or not _is_as_it_was(target, contents):
            return
        spare = target.rename(place_on_shelf())
        with _lock:
            _spares[key].append((spare, contents))


def _state_within(target: Path) -> Contents:
    contents = {}
    waiting = [""] if target.is_dir() else []
    while waiting:
        prefix = waiting.pop()
        with os.scandir(f"{target}/{prefix}") as entries:
            for entry in entries:
                contents[prefix + entry.name] = _state(entry.stat(follow_symlinks=False))
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{prefix}{entry.name}/")
    return contents


def _is_as_it_was(target: Path, contents: Contents) -> bool:
    """No folder is listed again, since a new entry changes its folder's state."""
    descriptor = os.open(target, os.O_RDONLY)
    try:
        return all(_state(os.lstat(name, dir_fd=descriptor)) == state for name, state in contents.items())
    finally:
        os.close(descriptor)


def _state(status: os.stat_result) -> State:
    """Return what any change to a file alters. A program can set its mtime back, but not its ctime."""
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
