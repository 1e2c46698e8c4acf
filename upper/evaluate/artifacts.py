"""Read what an agent left in its workspace, within limits and never through a link."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from upper.skill.snapshot import LITTER, File, Snapshot
from upper.suite.patterns import glob_matches
from upper.system.agents import AGENT_FOLDERS
from upper.system.events import warn

MAX_ARTIFACT_BYTES = 64 * 2**20
_MAX_COMPARED_BYTES = 2**20
CACHES = LITTER | {"node_modules"}
_CACHES_AND_SKILLS = CACHES | AGENT_FOLDERS


def files_in(workspace: Path, skip: frozenset[str] = _CACHES_AND_SKILLS) -> Iterator[tuple[str, Path]]:
    for parent, folders, names in os.walk(workspace):
        folders[:] = sorted(name for name in folders if name not in skip)
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file() and not path.is_symlink():
                yield path.relative_to(workspace).as_posix(), path


def collect_artifacts(workspace: Path, patterns: Sequence[str]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    room = MAX_ARTIFACT_BYTES
    for name, path in files_in(workspace, frozenset({".git"})) if patterns else ():
        with suppress(OSError):
            if not glob_matches(name, patterns):
                continue
            if (size := path.stat().st_size) > room:
                warn(f"The artifact {name} is left out: one trial keeps at most {MAX_ARTIFACT_BYTES >> 20} MiB.")
                continue
            found[name], room = path.read_bytes(), room - size
    return found


def written_since(workspace: Path, moment: float, ours: Collection[Path]) -> bool:
    """Whether anything but `ours` was written after that time."""
    return any(path not in ours and path.stat().st_mtime > moment for _, path in files_in(workspace))


def workspace_state(workspace: Path) -> Snapshot:
    """To compare before and after. A file that is too large counts by its size and time."""
    files: dict[str, File] = {}
    room = MAX_ARTIFACT_BYTES
    for name, path in files_in(workspace, CACHES):
        with suppress(OSError):
            status = path.stat()
            if status.st_size > min(room, _MAX_COMPARED_BYTES):
                files[name] = File(f"[a file of {status.st_size} bytes, written at {status.st_mtime}]\n".encode())
            else:
                files[name], room = File(path.read_bytes()), room - status.st_size
    return Snapshot(files)
