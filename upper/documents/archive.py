"""Read an archive in memory: a list of its members, then each one's contents."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any

from upper.documents.kinds import ARCHIVE
from upper.documents.model import Document

MAX_MEMBERS_READ = 100
MAX_UNPACKED_BYTES = 32 * 2**20
_MAX_PICTURES = 6
_COMPRESSORS: dict[str, Callable[[BytesIO], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], Any] | None
    """None if it needs a password."""


def read_archive(name: str, data: bytes, parse: Callable[[str, bytes], Document]) -> Document:
    members = _members(PurePosixPath(name), data)
    document = Document(ARCHIVE)
    lines = ["[Members]"]
    for member in members:
        lines.append(f"{member.name} ({member.size} bytes)")
    room = MAX_UNPACKED_BYTES
    unread = 0
    for number, member in enumerate(members):
        if member.open is None or number >= MAX_MEMBERS_READ or member.size > room:
            unread += 1
            continue
        room -= member.size
        inner = parse(member.name, member.open().read(member.size))
        lines += [f"[Member {member.name}]", inner.text_with_notes]
        document.pictures += inner.pictures
        if inner.left_out:
            document.left_out.append(f"part of its member {member.name}")
    if unread:
        document.left_out.append(f"the contents of {unread} of its members: too many, too large or encrypted")
    if len(document.pictures) > _MAX_PICTURES:
        document.left_out.append(f"all but its first {_MAX_PICTURES} pictures")
        del document.pictures[_MAX_PICTURES:]
    document.text = "\n".join(lines)
    return document


def _members(path: PurePosixPath, data: bytes) -> list[_Member]:
    suffix = path.suffix.lower()
    if suffix in (".tar", ".tgz") or path.stem.lower().endswith(".tar"):
        return _tar_members(data)
    if suffix in _COMPRESSORS:
        contents = _COMPRESSORS[suffix](BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
        return [_Member(path.stem, len(contents), partial(BytesIO, contents))]
    return _zip_members(data)


def _tar_members(data: bytes) -> list[_Member]:
    archive = tarfile.open(fileobj=BytesIO(data))  # noqa: SIM115 - it is in memory, and is read later
    members = []
    for entry in archive:
        if entry.isfile():
            members.append(_Member(entry.name, entry.size, partial(archive.extractfile, entry)))
    return members


def _zip_members(data: bytes) -> list[_Member]:
    archive = zipfile.ZipFile(BytesIO(data))
    members = []
    for entry in archive.infolist():
        encrypted = entry.flag_bits & 1
        if encrypted:
            members.append(_Member(entry.filename, entry.file_size, None))
        elif not entry.is_dir():
            members.append(_Member(entry.filename, entry.file_size, partial(archive.open, entry)))
    return members
