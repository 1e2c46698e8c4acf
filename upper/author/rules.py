"""The rules that a skill lays down, and the cases that check each."""

import re
from collections.abc import Iterator, Mapping, Sequence

from pydantic import BaseModel, Field

from upper.author.material import case_lines, skill_texts
from upper.evaluate.subject import Subject
from upper.models.protocol import Model
from upper.models.structured import ask
from upper.skill.model import SKILL_FILE
from upper.suite.model import Case, RuleJudge, TextRule
from upper.system.prompts import render

MAX_RULES = 40
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)、])\s+(?:\[[ x]\]\s+)?")
_DEMANDS = re.compile(
    r"\b(?:must|always|never|should|only|do not|don't|avoid)\b|必须|务必|始终|总是|不要|不得|禁止|应该|只能"
    r"|^(?:use|write|reply|answer|respond|start|begin|end|keep|ask|give|return|print|include|run|put)\b",
    re.IGNORECASE,
)


class Rule(BaseModel):
    id: str
    text: str
    file: str
    line: int
    cases: list[str] = []

    @property
    def citation(self) -> str:
        return f"{self.file}:{self.line}: {self.text}"


class _Found(BaseModel):
    quote: str = Field(description="The rule, copied word for word from the skill.")
    cases: list[str] = Field([], description="Ids of the existing cases that would fail if it were broken.")


class _Survey(BaseModel):
    rules: list[_Found]


def list_rules(model: Model, subject: Subject) -> list[Rule]:
    """Each is a passage that really stands in the skill. A small model is not asked: code picks them."""
    texts = skill_texts(subject)
    if model.small:
        found = [_Found(quote=text, cases=cases_quoting(text, subject)) for text in _demands(subject.skill.body)]
    else:
        prompt = render("author/rules", files=texts, cases=case_lines(subject.suite.cases), limit=MAX_RULES)
        found = ask(model, render("author/system"), prompt, _Survey).rules
    known = {case.id for case in subject.suite.cases}
    whole = {path: subject.files.text(path) or "" for path in texts}
    rules: dict[str, Rule] = {}
    for item in found:
        text = " ".join(item.quote.split())
        if text not in rules and len(rules) < MAX_RULES and (place := _locate(text, whole)):
            cases = [case for case in item.cases if case in known]
            rules[text] = Rule(id=f"R{len(rules) + 1}", text=text, file=place[0], line=place[1], cases=cases)
    return list(rules.values())


def cases_quoting(passage: str, subject: Subject) -> list[str]:
    """The cases that cite the passage, or check for words that stand in it."""
    flat = " ".join(passage.split())
    return [
        case.id
        for case in subject.suite.cases
        if flat in case.description or any(len(text) > 2 and text in passage for text in _checked_texts(case))
    ]


def _checked_texts(case: Case) -> Iterator[str]:
    yield from (*case.expect.must_contain, *case.expect.must_contain_any, *case.expect.must_not_contain)
    for judge in case.judges:
        for rule in (*judge.success, *judge.failure) if isinstance(judge, RuleJudge) else ():
            if isinstance(rule, TextRule):
                yield from (*rule.all, *rule.any, *rule.none)


def _demands(body: str) -> Sequence[str]:
    """List items and sentences that give an order; failing those, every sentence."""
    prose = re.sub(r"(?ms)^\s*(```|~~~).*?^\s*\1|^\s*[#|][^\n]*", "\n", body)
    demands: list[str] = []
    others: list[str] = []
    for block in re.split(rf"\n\s*\n|\n(?={_ITEM.pattern})", prose):
        if item := _ITEM.match(block):
            demands.append(block[item.end() :])
            continue
        for sentence in filter(None, re.split(r"(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？])", block.strip())):
            (demands if _DEMANDS.search(sentence.strip()) else others).append(sentence)
    return demands or others


def _locate(quote: str, texts: Mapping[str, str]) -> tuple[str, int] | None:
    """Models drop Markdown and rewrap lines when they quote, so only the words must agree."""
    words = re.findall(r"[^\W_]+", quote)[:30]
    pattern = re.compile(r"[\W_]*".join(map(re.escape, words)), re.IGNORECASE)
    for path, text in texts.items() if words else ():
        # The description often repeats a rule of the body.
        body = max(text.find("\n---", 3), 0) if path == SKILL_FILE and text.startswith("---") else 0
        if match := pattern.search(text, body) or pattern.search(text):
            return path, text.count("\n", 0, match.start()) + 1
    return None
