"""Text that is not ours, made safe to show."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from rich.text import Text

from upper.system.secrets import redact

LineKind = Literal["file", "hunk", "added", "removed", "context"]

MARGIN = "  │ "
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
# Also what XML forbids, and the overrides that make a diff read in another order than it runs.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_STYLES: dict[LineKind, str] = {"file": "bold", "hunk": "cyan", "added": "green", "removed": "red", "context": ""}


def clean(text: object, secrets: Iterable[str] | None = None) -> str:
    """Without control codes, and with secrets masked. Pass `secrets` to look them up only once."""
    return redact(_UNPRINTABLE.sub("", _ESCAPE_SEQUENCE.sub("", str(text))), secrets)


def one_line(text: object, limit: int = 300) -> str:
    line = " ".join(clean(text).split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def plain(text: object, style: str = "") -> Text:
    return Text(clean(text), style)


def diff_lines(diff: str) -> Iterator[tuple[LineKind, str]]:
    """Hunks are counted, since a removed `--` line looks just like a file header."""
    left = 0
    for line in clean(diff).rstrip("\n").split("\n"):
        if hunk := _HUNK.match(line):
            left = sum(int(count or 1) for count in hunk.groups())
            yield "hunk", line
        elif left <= 0 and line.startswith(("--- ", "+++ ", "diff ", "index ", "new ", "old ", "deleted ", "Binary ")):
            yield "file", line
        elif line.startswith(("+", "-")):
            left -= 1
            yield "added" if line[0] == "+" else "removed", line
        else:
            left -= 0 if line.startswith("\\") else 2
            yield "context", line


def diff_text(diff: str) -> Text:
    return Text("\n").join(Text(line, _STYLES[kind]) for kind, line in diff_lines(diff))


def quoted(text: Text, max_lines: int) -> Text:
    """Behind a margin, so that no line of it can pass for ours or for a command to a CI runner."""
    lines = list(text.split("\n"))
    if len(lines) > max_lines:
        lines[max_lines:] = [Text(f"… {len(lines) - max_lines} more lines", "dim")]
    return Text("\n").join(Text.assemble((MARGIN, "dim"), line) for line in lines)
