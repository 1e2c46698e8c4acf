"""Read a file of JSON lines that another program may still be writing."""

import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec
import zstandard

T = TypeVar("T")
_LONGEST_LINE = 32 * 2**20
_BUFFER = 2**16
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")


def records(path: Path, decoder: msgspec.json.Decoder[T]) -> Iterator[T]:
    """Each line that has the decoder's shape. A file that is gone, damaged or closed to us has no more."""
    try:
        with _open(path) as source:
            # The pieces of a longer line are no JSON, so it is passed over without being held whole.
            for line in iter(partial(source.readline, _LONGEST_LINE), b""):
                record = decoded(line, decoder)
                if record is not None:
                    yield record
    except (OSError, zstandard.ZstdError):
        return


def decoded(data: bytes, decoder: msgspec.json.Decoder[T]) -> T | None:
    """None for what is half written or has another shape."""
    try:
        return decoder.decode(data)
    except (ValueError, RecursionError):
        # JavaScript cuts long text in the middle of an emoji, and writes the half that is left.
        mended, count = _SURROGATE.subn(rb"\\ufffd", data)
        if count:
            return decoded(mended, decoder)
        return None


def last_change(paths: Iterable[Path]) -> float:
    """When the newest of the files was written, or 0 if all are gone."""
    latest = 0.0
    for path in paths:
        try:
            latest = max(latest, path.stat().st_mtime)
        except OSError:
            continue
    return latest


def _open(path: Path) -> BinaryIO:
    if path.suffix != ".zst":
        return path.open("rb", buffering=_BUFFER)
    return io.BufferedReader(zstandard.open(path, "rb"))
