"""What each case holds that a patch could take: its inputs and its answers."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from upper.repair.guards.leak.words import Tokens, clean, is_distinctive, joined, terms, tokens
from upper.skill.snapshot import File
from upper.suite.expected import Expected
from upper.suite.model import Case

_MAX_CHARACTERS = 200_000
_NAME = re.compile(r"(?<=[^\s.!?:#*>\"'-])[ ,\"']+([A-Z][a-z]{2,})\b|(?<=[\u4e00-\u9fff])([A-Z][a-z]{2,})")
# The first word is mostly the verb of the task, unless it stands alone.
_CAPITALISED = re.compile(r"(?<!^)\b[A-ZÀ-ÞА-Я]\w+|^\w+(?=[,:])")
_LIMIT = re.compile(r"\d+[\s-]*(?:char|word|line|column|sentence|token|字|行)", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    kind: Literal["prompt", "fixture", "golden file", "expected output"]
    tokens: Tokens

    @cached_property
    def phrase(self) -> str:
        return joined(self.tokens)


@dataclass(frozen=True)
class Answer:
    text: str
    tokens: Tokens
    one_of_many: bool = False
    """One of three or more alternatives, which makes it a way to put things rather than a fact."""


@dataclass(frozen=True)
class Material:
    case: str
    sources: list[Source]
    answers: list[Answer]
    expected: Expected
    input_terms: set[str]
    own_terms: frozenset[str]
    """The terms of its prompt, or of a short fixture, that few other cases have."""
    names: set[str]
    """Those of `own_terms` that are proper names or name its files."""
    capitalised: set[str]
    """The words of its prompt that may be names: a wider guess than `names`."""
    values: set[str]
    """The amounts, dates and identifiers of its inputs."""
    is_question: bool
    has_files: bool


def materials(cases: list[Case]) -> list[Material]:
    prompts = {case.id: terms(tokens("\n".join(case.inputs))) for case in cases}
    spread = Counter(term for distinct in {frozenset(found) for found in prompts.values()} for term in distinct)
    common = {term for term, count in spread.items() if count > max(1, len(cases) // 4)}
    return [_material(case, common) for case in cases]


def _material(case: Case, common: set[str]) -> Material:
    prompt = "\n".join([*case.inputs, case.scenario or ""])
    fixtures = dict(_fixtures(case))
    sources = [Source("prompt", tokens(text)) for text in [*case.inputs, case.scenario] if text]
    sources += [Source("fixture", tokens(text)) for text in fixtures.values()]
    input_terms = {term for source in sources for term in terms(source.tokens)}
    told = "\n".join([prompt, *(text for text in fixtures.values() if len(text) < 2000)])
    files = terms(tokens(" ".join(PurePosixPath(path).stem for path in case.context.files)))
    # A prompt tends to open with the verb of the task, which a general rule names too.
    own = (terms(tokens(told)) | files) - common - set(tokens(prompt)[:1])
    names = set(tokens(" ".join(map("".join, _NAME.findall(clean(told)))))) | files
    expected = case.expects()
    sources += [Source("golden file", tokens(_text(data))) for data in expected.golden_files]
    sources += [Source("expected output", tokens(text)) for text in expected.references]
    return Material(
        case=case.id,
        sources=sources,
        answers=[answer for answer in dict.fromkeys(_answers(expected)) if answer.tokens],
        expected=expected,
        input_terms=input_terms,
        own_terms=own,
        names=names & own,
        capitalised=set(tokens(" ".join(_CAPITALISED.findall(clean(prompt))))) - common,
        values=set(filter(is_distinctive, input_terms)),
        is_question="?" in clean(prompt),
        has_files=bool(fixtures),
    )


def _fixtures(case: Case) -> Iterator[tuple[str, str]]:
    files = {**{path: file.data for path, file in (case.context.repo_fixture or {}).items()}, **case.context.files}
    if case.context.git and case.context.git.apply_diff:
        files[case.context.git.apply_diff.path] = case.context.git.apply_diff.data
    for path, data in files.items():
        # A table's header is its format, which a script has to know.
        yield path, _text(data).partition("\n")[2] if path.endswith((".csv", ".tsv")) else _text(data)


def _text(data: bytes) -> str:
    return (File(data).text or "")[:_MAX_CHARACTERS]


def _answers(expected: Expected) -> Iterator[Answer]:
    yield from _listed(expected.required, [])
    for choices in expected.alternatives:
        yield from _listed([], choices)
    for golden in map(_text, expected.golden_files):
        if len(golden) < 80:
            yield from _listed([golden], [])
        yield from _values_in(golden)
    for script in expected.judge_scripts:
        yield from _values_in(_text(script), numbers_only=True)
    yield from _listed([text for text in expected.references if len(text) < 40], [])
    yield from _values_in(_LIMIT.sub("", "\n".join([*expected.references, *expected.criteria])))


def _listed(required: list[str], alternatives: list[str]) -> Iterator[Answer]:
    yield from (Answer(text.strip(), tokens(text)) for text in required)
    distinct = len(set(map(tokens, alternatives)))
    yield from (Answer(text.strip(), tokens(text), distinct > 2) for text in alternatives)


def _values_in(text: str, *, numbers_only: bool = False) -> Iterator[Answer]:
    values = (token for token in tokens(text) if is_distinctive(token) and (token[0].isdigit() or not numbers_only))
    return (Answer(value, (value,)) for value in values)
