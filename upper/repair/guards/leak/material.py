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
from upper.suite.model import AgentJudge, Case, RuleJudge, ScriptJudge, TextRule, ToolRule

_MAX_CHARACTERS = 200_000
_NAME = re.compile(r"(?<=[^\s.!?:#*>\"'-])[ ,\"']+([A-Z][a-z]{2,})\b|(?<=[\u4e00-\u9fff])([A-Z][a-z]{2,})")
_REGEX_SYNTAX = re.compile(r"\(\?[a-zA-Z]*[:)]|\[(?:\\.|[^\]])*\]|\{\d*,?\d*\}|\\[a-zA-Z]|(?<!\\)[.|()*+?^$]")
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
    input_terms: set[str]
    own_terms: frozenset[str]
    """The terms of its prompt, or of a short fixture, that few other cases have."""
    names: set[str]
    """Those of `own_terms` that are proper names or name its files."""
    values: set[str]
    """The amounts, dates and identifiers of its inputs."""
    is_question: bool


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
    if case.expect.golden_file:
        sources.append(Source("golden file", tokens(_text(case.expect.golden_file.data))))
    references = (judge.reference for judge in case.judges if isinstance(judge, AgentJudge) and judge.reference)
    sources += [Source("expected output", tokens(text)) for text in references]
    answers = [answer for answer in dict.fromkeys(_answers(case)) if answer.tokens]
    values = set(filter(is_distinctive, input_terms))
    return Material(case.id, sources, answers, input_terms, own, names & own, values, "?" in clean(prompt))


def _fixtures(case: Case) -> Iterator[tuple[str, str]]:
    files = {**{path: file.data for path, file in (case.context.repo_fixture or {}).items()}, **case.context.files}
    if case.context.git and case.context.git.apply_diff:
        files[case.context.git.apply_diff.path] = case.context.git.apply_diff.data
    for path, data in files.items():
        # A table's header is its format, which a script has to know.
        yield path, _text(data).partition("\n")[2] if path.endswith((".csv", ".tsv")) else _text(data)


def _text(data: bytes) -> str:
    return (File(data).text or "")[:_MAX_CHARACTERS]


def _answers(case: Case) -> Iterator[Answer]:
    expect = case.expect
    yield from _listed(
        [*expect.must_contain, *(item.content for item in expect.file_contains)], expect.must_contain_any
    )
    for condition in (turn.post_condition for turn in case.turns if turn.post_condition):
        yield from _listed(condition.must_contain_all, condition.must_contain_any)
    if expect.golden_file:
        golden = _text(expect.golden_file.data)
        yield from _listed([golden] if len(golden) < 80 else [], [])
        yield from _values_in(golden)
    for judge in case.judges:
        if isinstance(judge, RuleJudge):
            yield from (answer for rule in judge.success for answer in _rule_answers(rule))
        elif isinstance(judge, ScriptJudge):
            yield from _values_in(_text(judge.script.data), numbers_only=True)
        else:
            yield from _listed([judge.reference] if len(judge.reference) < 40 else [], [])
            yield from _values_in(_LIMIT.sub("", "\n".join([judge.reference, *judge.criteria])))


def _rule_answers(rule: object) -> Iterator[Answer]:
    if isinstance(rule, ToolRule):
        yield from _listed([str(value) for value in rule.args.values()], [])
    elif isinstance(rule, TextRule) and rule.kind == "output_matches":
        for pattern in (*rule.all, *rule.any):
            plain = re.sub(r",\?|\[[, ]+\]\?", "", pattern).replace("[.]", "\\.")
            literals = [re.sub(r"\\(.)", r"\1", part) for part in _REGEX_SYNTAX.split(plain)]
            yield from _listed([], literals) if pattern.count("|") > 1 else _listed(literals, [])
    elif isinstance(rule, TextRule) and rule.kind != "turn_response_not_contains":
        yield from _listed(rule.all, rule.any)


def _listed(required: list[str], alternatives: list[str]) -> Iterator[Answer]:
    yield from (Answer(text.strip(), tokens(text)) for text in required)
    distinct = len(set(map(tokens, alternatives)))
    yield from (Answer(text.strip(), tokens(text), distinct > 2) for text in alternatives)


def _values_in(text: str, *, numbers_only: bool = False) -> Iterator[Answer]:
    values = (token for token in tokens(text) if is_distinctive(token) and (token[0].isdigit() or not numbers_only))
    return (Answer(value, (value,)) for value in values)
