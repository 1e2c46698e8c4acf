"""Which known word a stray one was meant to be."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

_RESEMBLANCE = 0.8


@lru_cache(maxsize=1024)
def meant(word: str, known: tuple[str, ...]) -> str | None:
    """Of equally likely words, the first."""
    scores = {candidate: _resemblance(word[:80], candidate) for candidate in known}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best is not None and scores[best] >= _RESEMBLANCE else None


def is_another_name(word: str, known: str) -> bool:
    """Whether it has a whole word that the known one lacks, as `expected_test` has beside `expected`."""
    parts = re.split(r"[_-]", word.lower())
    if len(parts) < 2 or _squeezed(word) == _squeezed(known):
        return False
    known_parts = known.split("_")
    return any(all(_resemblance(part, other) < _RESEMBLANCE for other in known_parts) for part in parts if part)


def _squeezed(word: str) -> str:
    return re.sub(r"[\s_-]", "", word.lower())


def _resemblance(word: str, known: str) -> float:
    typed, right = _squeezed(word), _squeezed(known)
    ratio = SequenceMatcher(None, typed, right).ratio()
    # The ratio is harsh on short words (`tpye`) and on a word left out (`timeout`).
    wrong = sum(a != b for a, b in zip(typed, right, strict=False))
    slip = len(typed) == len(right) and (sorted(typed) == sorted(right) or (wrong == 1 and len(right) > 3))
    return max(ratio, _RESEMBLANCE) if slip or _stems(word) < _stems(known) else ratio


def _stems(word: str) -> set[str]:
    return {part.removesuffix("s") for part in re.split(r"[_-]", word.lower())}
