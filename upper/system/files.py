"""Writes that happen whole or not at all, and paths that stay where they belong."""

import fcntl
import json
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from upper.system.guardian import guard_folder
from upper.system.owners import give_owner, make_folder

SCRATCH_PREFIX = "upper-tmp-"
_scratch_folders: dict[Path, list[Callable[[], None]]] = {}
"""Those in use, each with what is to be done before it goes."""


def write_atomic(path: Path, data: bytes | str, mode: int | None = None) -> None:
    """A crash or a full disk leaves the old file. Without `mode`, an existing file keeps its own."""
    make_folder(path.parent)
    if mode is None and path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    draft = path.with_name(f".upper-{secrets.token_hex(6)}.tmp")
    try:
        draft.write_bytes(data.encode(errors="replace") if isinstance(data, str) else data)
        give_owner(draft, like=path if path.exists() else path.parent.resolve())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    # A file name that is not UTF-8 becomes JSON's own escape, and so reads back the same.
    write_atomic(path, (json.dumps(value, ensure_ascii=False, indent=2) + "\n").encode(errors="backslashreplace"))


def real_path(path: Path) -> Path:
    """Follow every link. Unlike `Path.resolve`, this does not raise for a link that leads to itself."""
    return Path(os.path.realpath(path))


def inside(root: Path, relative: str | Path) -> Path | None:
    """The real path, or None if it leaves `root` through `..`, a link or by being absolute."""
    try:
        path = (root / relative).resolve()
    except (OSError, RuntimeError, ValueError):
        return None
    return path if path.is_relative_to(root.resolve()) else None


def user_folder(variable: str, default: str) -> Path:
    """The folder that `variable` names, else `default` in the home folder."""
    return Path(os.path.expanduser(os.environ.get(variable) or Path.home() / default)).absolute()


def cache_dir() -> Path:
    return user_folder("XDG_CACHE_HOME", ".cache") / "upper"


def environments_dir() -> Path:
    """Return the folder of the Python environments that hold skills' requirements."""
    return cache_dir() / "environments"


def remove_tree(folder: Path) -> None:
    """Best effort, read-only folders included."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def scratch_dir(label: str = "") -> Iterator[Path]:
    """Yield an empty private folder that goes with the block, or with upper if that is killed."""
    draft = Path(tempfile.mkdtemp(prefix="upper-")).resolve()
    folder = draft.with_name(f"{SCRATCH_PREFIX}{label}{secrets.token_hex(6)}")
    lock = os.open(draft, os.O_RDONLY)
    with guard_folder(folder):
        try:
            # Locked before it gets the name that a sweep looks for. Where there are no locks, nothing is swept.
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
            draft.rename(folder)
            _scratch_folders[folder] = []
            yield folder
            for action in _scratch_folders[folder]:
                action()
        finally:
            _scratch_folders.pop(folder, None)
            remove_tree(folder)
            os.close(lock)


def scratch_holding(path: Path) -> Path | None:
    """Return the scratch folder that a path lies in, if it lies in one."""
    for folder in path.parents:
        if folder in _scratch_folders:
            return folder
    return None


def before_removal(scratch: Path, action: Callable[[], None]) -> None:
    """Call `action` when the block of this scratch folder ends without an error."""
    _scratch_folders[scratch].append(action)
