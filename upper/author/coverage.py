"""Rules that no case checks."""

from collections.abc import Sequence

from pydantic import BaseModel

from upper.author.material import case_lines
from upper.author.rules import cases_quoting, list_rules
from upper.author.soundness import passes_for_nothing
from upper.author.writer import Order, takes_requests, write_cases
from upper.evaluate.subject import Subject
from upper.models.protocol import Model
from upper.models.structured import ask
from upper.suite.model import Case
from upper.system.events import warn
from upper.system.prompts import render


class _Checked(BaseModel):
    passage: int
    cases: list[str]


class _Coverage(BaseModel):
    passages: list[_Checked]


def cover_rules(model: Model, subject: Subject) -> list[Case]:
    """New cases for the rules that have none. One that is unsound on its face is left out."""
    if not takes_requests(subject):
        warn(f"No cases are written for {subject.skill.name}, whose suite runs on the engine verify.")
        return []
    order = Order(list_rules(model, subject))
    if not order.open_rules:
        return []
    sound = []
    for written in write_cases(model, subject, order).written:
        if reply := passes_for_nothing(written.case):
            warn(f"The case {written.case.id!r} was dropped: {reply} passes it.")
        else:
            sound.append(written.case)
    return sound


def uncovered(model: Model, subject: Subject, passages: Sequence[str]) -> list[str]:
    """Those passages that no case checks. One counts as checked only when a real case is named for it."""
    cases = subject.suite.cases
    if not passages or not cases:
        return list(passages)
    if model.small:
        return [passage for passage in passages if not cases_quoting(passage, subject)]
    prompt = render("author/uncovered", passages=passages, cases=case_lines(cases))
    known = {case.id for case in cases}
    answer = ask(model, render("author/system"), prompt, _Coverage)
    checked = {item.passage for item in answer.passages if known.intersection(item.cases)}
    return [passage for number, passage in enumerate(passages, 1) if number not in checked]
