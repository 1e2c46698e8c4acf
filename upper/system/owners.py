"""When root works in another user's folders, what it writes there must stay that user's."""

import atexit
import os
import stat
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

# File times come from a coarser clock.
_STARTED = time.time() - 1


def give_owner(path: Path, like: Path) -> None:
    """Give `path` the owner and group of `like`. Only root can, and only root needs to."""
    if os.geteuid() != 0:
        return
    with suppress(OSError):  # Some file systems have no owners.
        model = like.lstat()
        os.lchown(path, model.st_uid, model.st_gid)


def make_folder(folder: Path) -> None:
    """Create a folder and its parents, each with the owner of the folder above it."""
    if folder.is_dir():
        return
    make_folder(folder.parent)
    folder.mkdir(exist_ok=True)
    give_owner(folder, like=folder.parent.resolve())


@cache
def hand_back_at_exit(folder: Path) -> None:
    """For a folder in which Git and other libraries write: what root adds to it goes to the folder's owner."""
    if os.geteuid() == 0:
        atexit.register(_hand_back, folder)


def _hand_back(folder: Path) -> None:
    with suppress(OSError):
        owner = folder.stat()
        if owner.st_uid == 0:
            return
        for _, folders, files, parent in os.fwalk(folder):
            for name in folders + files:
                with suppress(OSError):
                    if _is_new_from_root(os.lstat(name, dir_fd=parent)):
                        os.chown(name, owner.st_uid, owner.st_gid, dir_fd=parent, follow_symlinks=False)


def _is_new_from_root(entry: os.stat_result) -> bool:
    # A hard link may be a second name for a file that lies elsewhere.
    linked = entry.st_nlink > 1 and not stat.S_ISDIR(entry.st_mode)
    return entry.st_uid == 0 and entry.st_mtime >= _STARTED and not linked
