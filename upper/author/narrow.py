"""Cases from a small model: it writes one request at a time, and code keeps only checks with a source."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from upper.author.draft import Draft
from upper.author.rules import Rule
from upper.evaluate.subject import Subject
from upper.models.protocol import Model, ModelError
from upper.models.structured import ask
from upper.system.events import warn
from upper.system.prompts import render, without_marks

WISH = "wish"
_MAX_RULE_CASES = 4
_QUOTED = re.compile(r"`([^`\n]+)`|\"([^\"\n]+)\"|“([^”\n]+)”|「([^」\n]+)」")
_FORBIDS = re.compile(r"\b(?:never|not|don't|avoid|without|no)\b|不要|不得|禁止|避免|不能", re.IGNORECASE)
_ONE_OF = re.compile(r"\b(?:or|one of|either)\b|或|之一", re.IGNORECASE)
_EXAMPLE = re.compile(r"\b(?:e\.g\.|for example|such as|like|as in)|例如|比如", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.;,] |[。；，]")
_CHECK_CLAUSE = re.compile(
    r"(?:[;,.] |\n|[；，。])\s*(?:and )?(?:check|verify|expect|assert|make sure|检查|验证|期望).*",
    re.IGNORECASE | re.DOTALL,
)
_INPUT_LABEL = re.compile(r"^\s*(?:input|prompt|输入)\s*[:：]\s*", re.IGNORECASE)
T = TypeVar("T", bound=BaseModel)


class _Request(BaseModel):
    request: str = Field(min_length=8, max_length=400)


class _Wish(BaseModel):
    request: str = Field(min_length=2, max_length=400)
    words: list[str] = Field(max_length=4)


def narrow_drafts(
    model: Model, subject: Subject, rules: Sequence[Rule], wish: str | None, *, triggers: bool
) -> Iterator[Draft]:
    if wish:
        if answer := _ask(model, _Wish, "wish", wish=wish):
            yield _wish_draft(answer, wish)
        return
    description = subject.skill.description or subject.skill.name
    checkable_first = sorted(rules, key=lambda rule: not _literals(rule.text))
    for rule in checkable_first[:_MAX_RULE_CASES]:
        # Shown the rule, a small model copies it into the request, which gives the answer away.
        if request := write_request(model, "job", description=description):
            yield _rule_draft(rule, request)
    if triggers and (request := write_request(model, "job", description=description)):
        yield Draft(id="should-trigger", kind="trigger", messages=[request])
    if triggers and (request := write_request(model, "unrelated")):
        yield Draft(id="should-not-trigger", kind="no_trigger", messages=[request])


def write_request(model: Model, question: str, **values: str) -> str | None:
    answer = _ask(model, _Request, question, **values)
    return answer.request.strip() if answer else None


def _unmarked(value: Any, prompt: str) -> Any:
    return without_marks(value, prompt).strip() if isinstance(value, str) else value


def _ask(model: Model, shape: type[T], question: str, **values: str) -> T | None:
    prompt = render("author/narrow", question=question, **values)
    try:
        answer = ask(model, "You write test requests for an assistant.", prompt, shape, max_tokens=200, temperature=0.6)
        return shape.model_construct(**{name: _unmarked(value, prompt) for name, value in answer})
    except ModelError as error:
        if error.fault != "bad_reply":
            raise
        warn(f"A case was dropped, as {model.name} gave no usable reply.")
        return None


def _wish_draft(answer: _Wish, wish: str) -> Draft:
    # A small model tends to copy the whole wish, checks and all.
    request = _INPUT_LABEL.sub("", _CHECK_CLAUSE.sub("", answer.request))
    draft = Draft(id="wish", title=" ".join(request.split())[:80], covers=[WISH], messages=[request])
    for word in dict.fromkeys(word.strip() for word in answer.words):
        if word and word != request and (at := wish.rfind(word)) >= 0:
            (draft.must_not_contain if _forbidden(wish[:at]) else draft.must_contain).append(word)
    if not draft.must_contain:
        draft.criteria.append(wish)
    return draft


def _rule_draft(rule: Rule, request: str) -> Draft:
    name = "-".join(re.findall(r"[A-Za-z0-9]+", rule.text)[:5]) or f"line-{rule.line}"
    draft = Draft(id=name, title=rule.text[:80], covers=[rule.id], messages=[request])
    literals = _literals(rule.text)
    wanted = [text for text, forbidden in literals if not forbidden]
    draft.must_not_contain = [text for text, forbidden in literals if forbidden]
    if len(wanted) > 1 and _ONE_OF.search(rule.text):
        draft.must_contain_any = wanted
    elif wanted:
        draft.must_contain = wanted
    else:
        draft.criteria = [rule.text]
    return draft


def _literals(rule: str) -> list[tuple[str, bool]]:
    """What the rule quotes, and whether it forbids that. Examples, commands and templates are not literal."""
    found = []
    for match in _QUOTED.finditer(rule):
        text, before = next(filter(None, match.groups())), rule[: match.start()]
        if not (_EXAMPLE.search(before) or re.search(r"[<{/]| --?\w", text) or re.search(r"(?i)\brun\b|运行", before)):
            found.append((text, _forbidden(before)))
    return found


def _forbidden(before: str) -> bool:
    return bool(_FORBIDS.search(_CLAUSE_END.split(re.sub(f"(?:{_QUOTED.pattern}),?", "", before))[-1]))
