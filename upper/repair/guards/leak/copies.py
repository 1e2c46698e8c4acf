"""Added text that is a copy of a case's prompt, fixture or golden file."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from upper.repair.guards.change import Refusal
from upper.repair.guards.leak.added import Known, Passage
from upper.repair.guards.leak.material import Material, Source
from upper.repair.guards.leak.words import FILLER, Tokens, is_distinctive, joined, shingle_set, shingles, weight

_RUN_WORDS = {"prompt": 10, "fixture": 20, "golden file": 20, "expected output": 20}
_LIST_WORDS = 20
"""A run without any small words is a list of key words, which a skill and its cases naturally share."""
_WHOLE_SHARE = 0.75
_WHOLE_WORDS = 5
_ROW_VALUES = 3


def copies(passages: list[Passage], cases: list[Material], known: Known) -> Iterator[Refusal]:
    free = known.shingles | _shared(cases)
    user_shingles = set(shingles(known.user_tokens))
    added = [(passage, set(shingles(passage.tokens)) - free) for passage in passages]
    for case in cases:
        required = {shingle for answer in case.answers for shingle in shingles(answer.tokens)}
        for source in case.sources:
            for passage, found in added:
                common = found & shingle_set(source.tokens)
                if source.kind == "golden file":
                    common -= required
                elif source.kind == "expected output":
                    common -= user_shingles
                if common and _is_copy(source, passage, common, case, known):
                    yield _refusal(passage, case, source)


def _shared(cases: list[Material]) -> set[Tokens]:
    """Wording that most cases share describes the task or its format, not one case."""
    shared: set[Tokens] = set()
    for kind in ("prompt", "golden file"):
        # Cases that differ only in their fixtures count apart, and cases that differ only in their checks do not.
        distinct = {tuple(case.sources) for case in cases}
        texts = [text for sources in distinct if (text := [t for s in sources if s.kind == kind for t in s.tokens])]
        counts = Counter(shingle for text in texts for shingle in set(shingles(text)))
        shared.update(shingle for shingle, count in counts.items() if count > max(1, len(texts) / 2))
    return shared


def _is_copy(source: Source, passage: Passage, common: set[Tokens], case: Material, known: Known) -> bool:
    """A long run of it, a row of its data, or most of the whole, which also catches a lightly reworded copy."""
    if source.phrase in known.phrase:
        return False
    runs = _runs(source.tokens, common)
    copied, whole = sum(map(weight, runs)), weight(source.tokens)
    if whole >= _WHOLE_WORDS and (copied >= _WHOLE_SHARE * whole or source.phrase in passage.phrase):
        return True
    if any(len(set(filter(is_distinctive, run))) >= _ROW_VALUES for run in runs):
        return True
    longest = min((max(found, key=weight) for found in (runs, _runs(passage.tokens, common))), key=weight)
    is_list = FILLER.isdisjoint(longest)
    required = {answer.tokens for answer in case.answers if joined(answer.tokens) in joined(longest)}
    return weight(longest) - sum(map(weight, required)) / 2 >= (_LIST_WORDS if is_list else _RUN_WORDS[source.kind])


def _runs(text: Tokens, common: set[Tokens]) -> list[Tokens]:
    covered = {at + step for at, shingle in enumerate(shingles(text)) if shingle in common for step in range(3)}
    groups = groupby(enumerate(text), key=lambda item: item[0] in covered)
    return [tuple(token for _, token in group) for inside, group in groups if inside]


def _refusal(passage: Passage, case: Material, source: Source) -> Refusal:
    line = passage.closest_line(source.tokens)
    detail = (
        f"{line} copies the {source.kind} of case {case.case}. State the general rule in your own "
        "words; for an example, invent another input; in a description, name the kind of request."
    )
    # An expected output is often a description of good behaviour, which a rule may fairly repeat.
    return Refusal("leak", detail, [case.case], needs_approval=source.kind == "expected output")
