"""Sweep up after an upper that died together with its guardian, as in a power cut."""

import fcntl
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from upper.system.files import SCRATCH_PREFIX, remove_tree


def sweep_leftovers() -> None:
    """Remove this user's scratch folders that no living upper holds, and the containers named after them."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{SCRATCH_PREFIX}*"):
            with suppress(OSError):
                _remove_if_abandoned(folder)


def _remove_if_abandoned(folder: Path) -> None:
    """Raises OSError for a folder that is in use."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        if os.fstat(descriptor).st_uid != os.getuid():
            return
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

        from upper.system.container import remove_container_of

        remove_container_of(folder)
        remove_tree(folder)
    finally:
        os.close(descriptor)
