"""Text as people save it: read it clean, and write it back the way it was."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

from upper.system.errors import UpperError

MAX_TEXT_BYTES = 32 * 2**20
CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CJK = re.compile(r"[\u3000-\u9fff\uac00-\ud7af]")
_BINARY_OPENINGS = tuple("\x01\x02\x03\x04\x05\x06")
_MARK = "\ufeff"


class BrokenText(UpperError):
    """Text that no file can hold. JSON lets a model write half of a character."""


@dataclass(frozen=True)
class TextStyle:
    """How a text was saved."""

    encoding: str = "utf-8"
    bom: bytes = b""
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        """Return the bytes to save for a text with plain newlines. Raises BrokenText if it is no valid Unicode."""
        try:
            return self.bom + text.replace("\n", self.newline).encode(self.encoding)
        except UnicodeEncodeError as error:
            half = f"\\u{ord(error.object[error.start]):04x}"
            line = error.object.count(self.newline, 0, error.start) + 1
            raise BrokenText(
                f"line {line} of the new text holds {half}, which is only half of an emoji or another character. "
                "Write the whole character"
            ) from error


def decode(data: bytes, errors: str = "strict") -> tuple[str, TextStyle] | None:
    """Return a file's text with plain newlines, and how it was saved. None if it is not Unicode text."""
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError:
        return None
    if "\0" in text or text.startswith(_BINARY_OPENINGS):
        return None
    style = _style_of(data, encoding, text)
    if style.newline == "\r":
        return text.replace("\r", "\n"), style
    return text.replace("\r\n", "\n"), style


def decode_output(data: bytes | bytearray) -> str:
    """Return what a program or a server said, with its line ends as they are. No byte is refused."""
    return data.decode("utf-8-sig", errors="replace")


def without_mark(text: str) -> str:
    """Drop the byte order mark from text that others decoded: a Python caller's, or a line that a diff quotes."""
    return text.removeprefix(_MARK)


def _style_of(data: bytes, encoding: str, text: str) -> TextStyle:
    newline = "\n"
    if text.count("\r\n") * 2 > text.count("\n"):
        newline = "\r\n"
    elif "\r" in text and "\n" not in text:
        newline = "\r"

    # A codec that reads a mark writes one too, but in this machine's byte order rather than the file's.
    mark = data[: len("".encode(encoding))]
    codec = encoding.removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):
        codec += "-le" if mark == _MARK.encode(f"{codec}-le") else "-be"
    return TextStyle(codec, mark, newline)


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
