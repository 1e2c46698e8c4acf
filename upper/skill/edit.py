"""Exact replacement. A miss is answered with the nearest real lines, so that the next try lands."""

from difflib import SequenceMatcher
from heapq import nlargest

from upper.system.errors import UpperError
from upper.system.text import clip

_MARGIN = 2
_MAX_SHOWN = 40
_CANDIDATES = 8


class EditError(UpperError):
    """An edit or a diff that does not fit the file."""


def replace_once(text: str, old: str, new: str) -> str:
    """`text` has plain newlines, as `File.text` gives it. An empty `old` fits only an empty text."""
    if old not in text:
        old = old.replace("\r\n", "\n")
    new = new.replace("\r\n", "\n")
    if not old and text:
        raise EditError("the text to replace is empty; to add lines, replace a neighbouring line with itself and them")
    first = text.find(old)
    if first < 0:
        raise EditError(f"the text to replace is not in the file. {nearest_lines(text, old)}")
    if text.find(old, first + 1) >= 0:
        lines = ", ".join(map(str, _lines_holding(text, old)))
        raise EditError(f"the text to replace occurs more than once (line {lines}); include more of the text around it")
    return text[:first] + new + text[first + len(old) :]


def nearest_lines(text: str, wanted: str) -> str:
    """A sentence that shows the part of `text` most like `wanted`, unnumbered so that it can be copied."""
    if not text.strip():
        return "The file is empty."
    lines = text.removesuffix("\n").split("\n")
    size = min(wanted.strip("\n").count("\n") + 1, _MAX_SHOWN)
    start = _best_start(lines, wanted, size)
    first, last = max(start - _MARGIN, 0), min(start + size + _MARGIN, len(lines))
    hint = "It differs only in white space. " if "".join(wanted.split()) in "".join(text.split()) else ""
    shown = "\n".join(clip(line, 2000) for line in lines[first:last])
    return f"{hint}The nearest real lines are {first + 1} to {last}:\n{shown}"


def _best_start(lines: list[str], wanted: str, size: int) -> int:
    """Shared character pairs shortlist the places, since a full comparison of every place is quadratic."""
    target = " ".join(wanted.split())[:1000]
    pairs = _pairs(target)
    shared = [_pairs(line) & pairs for line in lines]
    starts = nlargest(_CANDIDATES, range(len(lines)), key=lambda at: len(set().union(*shared[at : at + size])))

    def likeness(start: int) -> float:
        window = " ".join(" ".join(lines[start : start + size]).split())[:2000]
        blocks = SequenceMatcher(None, window, target, autojunk=False).get_matching_blocks()
        return sum(block.size for block in blocks if block.size > 1) - len(window) / 100

    return max(starts, key=likeness)


def _pairs(text: str) -> set[str]:
    return {text[at : at + 2] for at in range(len(text) - 1)}


def _lines_holding(text: str, part: str) -> list[int]:
    found: list[int] = []
    at = text.find(part)
    while at >= 0 and len(found) < _CANDIDATES:
        found.append(text.count("\n", 0, at) + 1)
        at = text.find(part, at + 1)
    return sorted(set(found))
