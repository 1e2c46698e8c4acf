"""Contents that are too large to keep in memory. Each is kept once, in a private file."""

import fcntl
import hashlib
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from upper.system.spares import place_on_shelf

LARGE_BYTES = 8 * 2**20
_CHUNK_BYTES = 2**20
_FICLONE = 0x40049409


@dataclass(frozen=True)
class Blob:
    sha256: str
    size: int
    path: Path

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk


_lock = threading.Lock()
_blobs: dict[str, Blob] = {}


def blob_of_file(path: Path) -> Blob:
    """Keep what a file holds now, whatever happens to the file later."""
    return _blobs.get(_sha256(path)) or blob_written_by(lambda target: copy_contents(path, target))


def blob_of_bytes(data: bytes) -> Blob:
    return _blobs.get(hashlib.sha256(data).hexdigest()) or blob_written_by(lambda target: target.write_bytes(data))


def blob_written_by(write: Callable[[Path], object]) -> Blob:
    """Keep what `write` puts in the path that it is given."""
    path = place_on_shelf()
    write(path)
    new = Blob(_sha256(path), path.stat().st_size, path)
    with _lock:
        kept = _blobs.setdefault(new.sha256, new)
    if kept is not new:
        path.unlink()
    return kept


def copy_contents(source: Path, target: Path) -> None:
    """Clone a file where the file system can, which writes nothing. Otherwise copy it."""
    if sys.platform == "linux":
        with suppress(OSError), source.open("rb") as old, target.open("wb") as new:
            fcntl.ioctl(new, _FICLONE, old.fileno())
            return
    shutil.copyfile(source, target)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
