"""The folder beside a skill that holds its results and repairs."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from upper.results.ignoring import SELF_IGNORE as SELF_IGNORE
from upper.results.ignoring import WORKSPACE_SUFFIX, hide_results
from upper.results.store import FORMAT_VERSION, require_known_format
from upper.system.errors import UpperError
from upper.system.files import write_atomic, write_json
from upper.system.owners import hand_back_at_exit, make_folder
from upper.system.secrets import redact_data
from upper.system.text import read_text

_LAST = "last.json"
_OWNER = ".owner"


def state_dir(root: Path, override: Path | None = None) -> Path:
    if override is None:
        return root.parent / f"{root.name}{WORKSPACE_SUFFIX}"
    shared = override.expanduser().resolve()
    # Skills in different folders may share a name.
    own = shared / f"{root.name}-{_owner_id(root)}"
    try:
        taken = (shared / _OWNER).read_text(encoding="utf-8", errors="replace") != _owner_id(root)
    except OSError:
        taken = False
    return own if taken or own.is_dir() else shared


def state_dir_flag(override: Path | None) -> list[str]:
    """Return the words with which a suggested command finds the same state folder."""
    return ["--state-dir", str(override)] if override else []


def open_state_dir(root: Path, override: Path | None = None) -> Path:
    """The state folder, ready for writing. `override` goes to the first skill that asks, and others get subfolders."""
    if override is not None:
        if _holds_skill_files(shared := override.expanduser().resolve(), root):
            raise UpperError("this folder holds files of the skill; give --state-dir a folder of its own", shared)
        prepare_state_dir(shared)
        if not (shared / _OWNER).exists():
            from filelock import FileLock

            with FileLock(shared / f"{_OWNER}.lock"):
                if not (shared / _OWNER).exists():
                    write_atomic(shared / _OWNER, _owner_id(root))
    prepare_state_dir(folder := state_dir(root, override))
    return folder


def _holds_skill_files(folder: Path, root: Path) -> bool:
    if not folder.is_relative_to(root) or not folder.is_dir():
        return False
    if folder != root and folder.name.endswith(WORKSPACE_SUFFIX):
        return False
    mark = folder / ".gitignore"
    return any(folder.iterdir()) and not (mark.is_file() and mark.read_bytes() == SELF_IGNORE)


def _owner_id(root: Path) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:8]


def prepare_state_dir(folder: Path) -> None:
    try:
        make_folder(folder)
        hide_results(folder)
    except OSError as error:
        raise _unwritable(folder, error.strerror) from error
    if not os.access(folder, os.W_OK):
        raise _unwritable(folder, "Permission denied")
    hand_back_at_exit(folder)


def _unwritable(folder: Path, reason: str | None) -> UpperError:
    return UpperError(f"results cannot be written here ({reason}); name another folder with --state-dir", folder)


def remember_last(folder: Path, command: str, value: dict[str, Any]) -> None:
    prepare_state_dir(folder)
    write_json(folder / _LAST, {"format_version": FORMAT_VERSION, "command": command, "value": redact_data(value)})


def forget_last(folder: Path) -> None:
    (folder / _LAST).unlink(missing_ok=True)


def read_last(folder: Path) -> dict[str, Any] | None:
    """The JSON object of the last `run`, `try` or `fix`."""
    if not (folder / _LAST).is_file():
        return None
    value = read_stored(folder / _LAST).get("value")
    return value if isinstance(value, dict) else None


def read_stored(path: Path) -> dict[str, Any]:
    """One of upper's own JSON files."""
    stored = read_json(path)
    if not isinstance(stored, dict) or not isinstance(version := stored.get("format_version"), int):
        raise UpperError("this file is damaged; delete it", path)
    require_known_format(version, path)
    return stored


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path, limit=2**30))
    except json.JSONDecodeError as error:
        raise UpperError(f"this is not valid JSON: {error.msg}", path, error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise UpperError("this JSON is nested too deeply or holds too long a number", path) from error
