"""Added text that is a copy of the criteria by which a model judges the cases."""

from collections.abc import Iterator
from dataclasses import dataclass

from upper.repair.guards.change import Refusal
from upper.repair.guards.leak.added import Known, Passage
from upper.repair.guards.leak.material import Material
from upper.repair.guards.leak.words import Tokens, joined, shingles, spelling, tokens, weight

_COPIED_SHARE = 0.8
_SHORTEST = 3
"""In words. A shorter criterion is a phrase that anyone might write."""
_SENTENCE = 5
_LONG_SENTENCE = 14
_PASTED_CRITERIA = 3


@dataclass(frozen=True)
class _Copy:
    case: str
    passage: Passage
    words: Tokens
    is_verbatim: bool
    """Not even the endings differ, as they would if a criterion had been turned into a rule."""


def copied_criteria(passages: list[Passage], cases: list[Material], known: Known) -> Iterator[Refusal]:
    """One criterion is often the very rule that the skill lacked. Several in the judge's words are a paste."""
    copies = list(_copies(passages, cases, known))
    distinct = list({copy.words: copy for copy in copies}.values())
    if not _is_suspect(distinct):
        return
    first = max(copies, key=lambda copy: weight(copy.words))
    detail = (
        f"{first.passage.closest_line(first.words)} copies what the judge of case {first.case} is told to look for. "
        "Write for the skill's user instead: say how the work is done, in a rule that holds for other requests too."
    )
    is_paste = sum(copy.is_verbatim for copy in distinct) >= _PASTED_CRITERIA
    yield Refusal("leak", detail, list(dict.fromkeys(copy.case for copy in copies)), needs_approval=not is_paste)


def _is_suspect(copies: list[_Copy]) -> bool:
    verbatim = [copy for copy in copies if copy.is_verbatim]
    sentences = [copy for copy in copies if weight(copy.words) >= _SENTENCE]
    if len(copies) >= _PASTED_CRITERIA or len(verbatim) >= 2 or len(sentences) >= 2:
        return True
    return any(copy.is_verbatim or weight(copy.words) >= _LONG_SENTENCE for copy in sentences)


def _copies(passages: list[Passage], cases: list[Material], known: Known) -> Iterator[_Copy]:
    free = known.shingles | set(shingles(known.user_tokens))
    added = [(passage, set(shingles(passage.tokens))) for passage in passages]
    for case in cases:
        for criterion in case.expected.criteria:
            words = tokens(criterion)
            if weight(words) < _SHORTEST or joined(words) in known.phrase or known.user_said(words):
                continue
            for passage, found in added:
                if joined(words) in passage.phrase:
                    yield _Copy(case.case, passage, words, spelling(criterion) in spelling(passage.text))
                elif _share_covered(words, found - free) >= _COPIED_SHARE:
                    yield _Copy(case.case, passage, words, is_verbatim=False)


def _share_covered(words: Tokens, found: set[Tokens]) -> float:
    covered: set[int] = set()
    for start, shingle in enumerate(shingles(words)):
        if shingle in found:
            covered.update(range(start, start + len(shingle)))
    return len(covered) / len(words)
