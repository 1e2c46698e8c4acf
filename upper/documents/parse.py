"""Pick the parser for a file. This runs in the child process, and loads only the library that the file needs."""

from collections.abc import Callable
from typing import TypeVar

from upper.documents import kinds
from upper.documents.model import Document
from upper.system.text import clip, decode

T = TypeVar("T")
_MAX_NESTING = 2


def parse(name: str, data: bytes, nesting: int = 0) -> Document:
    """Read a file as the kind that its name promises. `nesting` counts the archives around it."""
    kind = kinds.kind_of(name)
    if kind == kinds.ARCHIVE and nesting >= _MAX_NESTING:
        return Document(kind, left_out=["its contents, since it lies deep in other archives"])
    try:
        return _parse_as(kind, name, data, nesting)
    except ImportError:
        raise
    except MemoryError:
        return Document(kind, left_out=["its contents, since reading them takes too much memory"])
    # Each library has errors of its own, and raises built-in ones too when a file is damaged.
    except Exception as error:
        reason = clip(str(error), 300) or type(error).__name__
        return _corrupt(kind, data, reason)


def _parse_as(kind: str, name: str, data: bytes, nesting: int) -> Document:
    if kind == kinds.PDF:
        from upper.documents.pdf import read_pdf

        return read_pdf(name, data)
    if kind == kinds.WORD:
        from upper.documents.word import open_word, read_word

        return _describe(kind, open_word(data), read_word)
    if kind == kinds.SPREADSHEET:
        from upper.documents.spreadsheet import open_spreadsheet, read_spreadsheet

        return _describe(kind, open_spreadsheet(data), read_spreadsheet)
    if kind == kinds.SLIDES:
        from upper.documents.slides import open_slides, read_slides

        return _describe(kind, open_slides(data), read_slides)
    if kind == kinds.IMAGE:
        from upper.documents.image import read_image

        return read_image(name, data)
    if kind == kinds.ARCHIVE:
        from upper.documents.archive import read_archive

        return read_archive(name, data, lambda member, contents: parse(member, contents, nesting + 1))
    if kind == kinds.HTML:
        from upper.documents.web_page import read_web_page

        return read_web_page(name, data)
    return kinds.read_plain(name, data)


def _describe(kind: str, opened: T, read: Callable[[T], Document]) -> Document:
    """An Office file that opens is not corrupt, though it may use a feature that the library lacks."""
    try:
        return read(opened)
    except Exception as error:
        return Document(kind, left_out=[f"its contents, since upper's reader failed: {clip(repr(error), 300)}"])


def _corrupt(kind: str, data: bytes, reason: str) -> Document:
    if not data:
        return Document(kind, corrupt="the file is empty")
    decoded = decode(data)
    if decoded:
        return Document(kind, clip(decoded[0], 1000), corrupt=f"{reason.rstrip('.')}. It holds this text instead")
    return Document(kind, corrupt=reason)
