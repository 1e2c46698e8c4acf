"""Show a model several files in one limited room, the deliverable first."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from upper.documents.kinds import TEXT, kind_of
from upper.documents.model import Document, Picture
from upper.documents.read import read_document
from upper.system.prompts import quote
from upper.system.text import clip

MAX_PICTURES = 8
_MAX_PARSED = 20
_LEAST_USEFUL_SHARE = 200
_SOURCE_SUFFIXES = (".py", ".js", ".mjs", ".ts", ".sh", ".log", ".lock", ".tmp")


@dataclass
class Shown:
    text: str = ""
    """A list of the files, then each one's contents, quoted."""
    pictures: list[Picture] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """What upper's own limits kept out, file by file."""
    corrupt: list[str] = field(default_factory=list)
    """The files that are not what their names say."""


def show_files(files: Mapping[str, bytes], room: int, mentions: str = "", *, pictures: bool = True) -> Shown:
    """Return the files' contents in about `room` characters.

    Files that `mentions` names get their room first, then documents, then other files, and last scripts and logs.
    Within each group, what a short file does not need goes to the long ones.
    """
    names = by_importance(files, mentions)
    documents = _read_all(names, files)
    shares = _share_room(documents, room, mentions)
    shown = Shown()
    parts = ["\n".join(f"{name} ({len(files[name])} bytes)" for name in names)]
    for name, document in documents.items():
        _fit(document, shares[name])
        _take_pictures(shown, document, MAX_PICTURES if pictures else 0)
        shown.left_out += [f"{name}: {part}" for part in document.left_out]
        if document.corrupt:
            shown.corrupt.append(name)
        if document.text or document.corrupt or shares[name]:
            parts.append(quote(f"{name}\n\n{document.text_with_notes}", "file"))
    shown.text = "\n\n".join(parts)
    return shown


def by_importance(names: Mapping[str, object], mentions: str) -> list[str]:
    """Return the names with the likeliest deliverable first."""
    return sorted(names, key=lambda name: (_rank(name, mentions), name.count("/"), name))


def is_mentioned(name: str, text: str) -> bool:
    own_name = PurePosixPath(name).name
    if own_name not in text:
        return False
    return bool(re.search(rf"(?<![\w.-]){re.escape(own_name)}(?![\w-])", text, re.ASCII))


def _rank(name: str, mentions: str) -> int:
    is_source = name.lower().endswith(_SOURCE_SUFFIXES)
    is_document = kind_of(name) != TEXT
    if is_mentioned(name, mentions):
        return 0
    if is_document:
        return 1
    return 3 if is_source else 2


def _read_all(names: list[str], files: Mapping[str, bytes]) -> dict[str, Document]:
    """Each file that needs a parser starts a process, so only the first few get one."""
    documents = {}
    parsed = 0
    for name in names:
        kind = kind_of(name)
        if kind != TEXT:
            parsed += 1
        if kind != TEXT and parsed > _MAX_PARSED:
            documents[name] = Document(kind, left_out=["its contents, since there are too many files"])
        else:
            documents[name] = read_document(name, files[name])
    return documents


def _share_room(documents: Mapping[str, Document], room: int, mentions: str) -> dict[str, int]:
    groups: dict[int, list[str]] = {}
    for name in documents:
        groups.setdefault(_rank(name, mentions), []).append(name)
    shares = {}
    for group in groups.values():
        group.sort(key=lambda name: len(documents[name].text))
        for position, name in enumerate(group):
            fair_share = max(room // (len(group) - position), min(room, _LEAST_USEFUL_SHARE))
            shares[name] = min(fair_share, len(documents[name].text))
            room -= shares[name]
    return shares


def _fit(document: Document, share: int) -> None:
    if len(document.text) <= share:
        return
    if share:
        document.left_out.append("the middle of its text, for lack of room")
        document.text = clip(document.text, share)
    else:
        document.left_out.append("its text, for lack of room")
        document.text = ""


def _take_pictures(shown: Shown, document: Document, limit: int) -> None:
    room = limit - len(shown.pictures)
    shown.pictures += document.pictures[:room]
    if len(document.pictures) > room:
        document.left_out.append("some of how it looks" if room else "how it looks")
