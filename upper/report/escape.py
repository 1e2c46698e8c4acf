"""Markdown in which foreign text stays text: no markup, link, image, HTML or mention comes alive."""

import re
from collections.abc import Iterable, Sequence

from upper.report.text import clean, one_line
from upper.system.text import clip

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+#=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
# GitHub links these after it has read the escapes, so only a code span holds them still.
_AUTOLINKED = re.compile(r"@|#\d|://|www\.|GH-\d|mailto:|xmpp:|:[a-z_+][\w+-]*:", re.IGNORECASE)


def escaped(text: object, limit: int = 2000) -> str:
    """One line of prose. What it already marks as code stays code."""
    pieces: list[str] = []
    for index, part in enumerate(re.split(r"`([^`]+)`", one_line(text, limit))):
        if index % 2:
            pieces.append(code(part))
            continue
        for word in filter(None, re.split(r"( )", part)):
            pieces.append(code(word) if _AUTOLINKED.search(word) else _MARKUP.sub(r"\\\g<0>", word))
    line = ""
    for piece in pieces:
        # Touching backticks would read as one longer delimiter, and leave a span open.
        line += f" {piece}" if line.endswith("`") and piece.startswith("`") else piece
    return line


def code(text: object) -> str:
    line = one_line(text, 2000)
    ticks = _longer_than_any_ticks(line, 1)
    pad = " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}" if line else ""


def fenced(text: str, language: str = "text", limit: int = 8000) -> str:
    body = clip(clean(text), limit).rstrip("\n")
    ticks = _longer_than_any_ticks(body, 3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells are Markdown already. A bar ends a cell even inside a code span, unless it is escaped."""
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join("| " + " | ".join(re.sub(r"\\?\|", r"\\|", cell) for cell in line) + " |" for line in lines)


def _longer_than_any_ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
