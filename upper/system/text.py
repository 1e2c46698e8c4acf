"""Text as people save it: read it clean, and write it back the way it was."""

import codecs
import math
import re
from dataclasses import dataclass
from pathlib import Path

from upper.system.errors import UpperError

MAX_TEXT_BYTES = 32 * 2**20
CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CJK = re.compile(r"[\u3000-\u9fff\uac00-\ud7af]")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


@dataclass(frozen=True)
class TextStyle:
    encoding: str = "utf-8"
    bom: bytes = b""
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        return self.bom + text.replace("\n", self.newline).encode(self.encoding)


def decode(data: bytes) -> tuple[str, TextStyle] | None:
    """The text with plain newlines, and how it was saved. None if it is not Unicode text."""
    bom, encoding = next(((bom, name) for bom, name in _BOMS if data.startswith(bom)), (b"", _bare_encoding(data)))
    try:
        text = data[len(bom) :].decode(encoding)
    except UnicodeDecodeError:
        return None
    if "\0" in text:
        return None
    windows = text.count("\r\n")
    newline = "\r\n" if windows > text.count("\n") - windows else "\r" if "\r" in text and "\n" not in text else "\n"
    text = text.replace("\r", "\n") if newline == "\r" else text.replace("\r\n", "\n")
    return text, TextStyle(encoding, bom, newline)


def _bare_encoding(data: bytes) -> str:
    """UTF-16 without a mark shows in the zero half of its first characters."""
    even, odd = data[0:8:2], data[1:8:2]
    if len(data) >= 8 and all(even) and not any(odd):
        return "utf-16-le"
    return "utf-16-be" if len(data) >= 8 and all(odd) and not any(even) else "utf-8"


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        if path.stat().st_size > limit:
            raise UpperError(f"the file is larger than the limit of {limit // 2**20} MiB", path)
        data = path.read_bytes()
    except OSError as error:
        raise UpperError(f"cannot read the file: {error.strerror}", path) from error
    if (decoded := decode(data)) is None:
        raise UpperError("this is not UTF-8 or UTF-16 text; save it as UTF-8", path, _first_bad_line(data))
    return decoded[0]


def _first_bad_line(data: bytes) -> int | None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return data.count(b"\n", 0, error.start) + 1
    return None


def clip(text: str, limit: int) -> str:
    """About `limit` characters: the start and the end, with the gap marked."""
    if len(text) <= limit:
        return text
    head = limit * 2 // 3
    return f"{text[:head]} [... {len(text) - limit} characters left out ...] {text[len(text) - limit + head :]}"


def estimated_tokens(text: str) -> int:
    """One Chinese, Japanese or Korean character, or four of any other kind, to a token."""
    wide = 0 if text.isascii() else len(_CJK.findall(text))
    return wide + math.ceil((len(text) - wide) / 4)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
