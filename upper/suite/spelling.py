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


def _resemblance(word: str, known: str) -> float:
    typed, right = re.sub(r"[\s_-]", "", word.lower()), re.sub(r"[_-]", "", known)
    ratio = SequenceMatcher(None, typed, right).ratio()
    # The ratio is harsh on short words (`tpye`) and on a word left out (`timeout`).
    wrong = sum(a != b for a, b in zip(typed, right, strict=False))
    slip = len(typed) == len(right) and (sorted(typed) == sorted(right) or (wrong == 1 and len(right) > 3))
    return max(ratio, _RESEMBLANCE) if slip or _stems(word) < _stems(known) else ratio


def _stems(word: str) -> set[str]:
    return {part.removesuffix("s") for part in re.split(r"[_-]", word.lower())}
