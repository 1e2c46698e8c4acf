"""Have a model write cases, and keep the valid ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from upper.author.draft import Draft, fresh_id
from upper.author.material import case_lines, reach_of, skill_texts
from upper.author.narrow import WISH, narrow_drafts
from upper.author.rules import Rule
from upper.author.stubs import outside_commands
from upper.evaluate.subject import Subject
from upper.models.protocol import Model, ModelError
from upper.models.structured import ask
from upper.suite.model import Case
from upper.system.events import warn
from upper.system.prompts import render
from upper.system.secrets import redact
from upper.system.text import clip

MAX_CASES = 10


class Drafts(BaseModel):
    cases: list[Draft]


@dataclass(frozen=True)
class Order:
    """What to write: cases for the wish if there is one, else for the rules that have none."""

    rules: Sequence[Rule]
    wish: str | None = None
    triggers: bool = False
    engines: Sequence[str] = ()
    """Those named for this command, which take the place of the suite's."""

    @property
    def open_rules(self) -> list[Rule]:
        return [rule for rule in self.rules if not rule.cases]


@dataclass(frozen=True)
class Written:
    case: Case
    rules: list[Rule]
    covers: list[str]


@dataclass
class Batch:
    written: list[Written] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)


def write_cases(model: Model, subject: Subject, order: Order) -> Batch:
    if model.small:
        drafts = list(narrow_drafts(model, subject, order.open_rules, order.wish, triggers=order.triggers))
    else:
        drafts = _ask_with_one_correction(model, subject, order)
    batch = Batch()
    taken = case_ids(subject)
    for draft in drafts:
        if problems := _problems(draft, order):
            batch.dropped.append(f"The case {draft.id or draft.title!r} was dropped: {'; '.join(problems)}.")
            warn(batch.dropped[-1])
            continue
        rules = [rule for rule in order.rules if rule.id in draft.covers]
        covers = _citations(draft, rules, order.wish, subject)
        case = draft.to_case(fresh_id(draft.id, taken), "\n".join(covers), outside_commands(subject.installed))
        case = mark_services(case, subject, trusted=not model.small)
        if not any(_same(case, other) for other in (*subject.suite.cases, *(item.case for item in batch.written))):
            taken.add(case.id)
            batch.written.append(Written(case, rules, covers))
    return batch


def takes_requests(subject: Subject) -> bool:
    """On the engine `verify`, a prompt is a script's inputs, and no agent is there to read a written case."""
    engine = subject.suite.settings.engine
    return not (engine and engine.name == "verify" and not engine.custom)


def case_ids(subject: Subject) -> set[str]:
    return {*(case.id for case in subject.suite.cases), *subject.suite.broken_cases}


def mark_services(case: Case, subject: Subject, *, trusted: bool) -> Case:
    """Mark what the writer cannot stub. An untrusted one is not asked whether a script would go online."""
    if case.needs_service or case.should_trigger is not None:
        return case
    reach, mocked = reach_of(subject), {server.name for server in case.mcp_servers}
    services = [f"the MCP server {name}" for name in reach.real_servers if name not in mocked]
    services += [] if trusted else [f"what {path} connects to" for path in reach.scripts]
    return case.model_copy(update={"needs_service": ", ".join(services) or None})


def _ask_with_one_correction(model: Model, subject: Subject, order: Order) -> list[Draft]:
    def request(invalid: Sequence[Draft]) -> list[Draft]:
        prompt = render(
            "author/cases",
            files=skill_texts(subject),
            cases=case_lines(subject.suite.cases),
            order=order,
            limit=MAX_CASES,
            reach=reach_of(subject),
            no_tools=_has_no_tools(subject, order),
            invalid=[(draft.model_dump_json(exclude_defaults=True), _problems(draft, order)) for draft in invalid],
        )
        return ask(model, render("author/system"), prompt, Drafts).cases

    drafts = request(())
    invalid = [draft for draft in drafts if _problems(draft, order)]
    if not invalid:
        return drafts
    try:
        again = request(invalid)
    except ModelError as error:
        if error.fault != "bad_reply":
            raise
        return drafts
    valid = [draft for draft in drafts if draft not in invalid]
    # What did not come back stays, so that it is reported as dropped.
    unanswered = [draft for draft in invalid if draft.id not in {other.id for other in again}]
    return [*valid, *again, *(unanswered if len(again) < len(invalid) else ())]


def _has_no_tools(subject: Subject, order: Order) -> bool:
    engine = subject.suite.settings.engine
    return "prompt" in order.engines if order.engines else engine is not None and engine.name == "prompt"


def _problems(draft: Draft, order: Order) -> list[str]:
    sources = {*(rule.id for rule in order.rules), *([WISH] if order.wish else [])}
    uncited = draft.should_trigger is None and sources and not sources.intersection(draft.covers)
    return [*draft.problems(), *(["`covers` names none of the listed rules, nor the wish"] if uncited else [])]


def _citations(draft: Draft, rules: Sequence[Rule], wish: str | None, subject: Subject) -> list[str]:
    wished = [f"wish: {_line(wish)}"] if wish and WISH in draft.covers else []
    return [*wished, *(rule.citation for rule in rules)] or [f"description: {_line(subject.skill.description)}"]


def _line(text: str) -> str:
    return clip(" ".join(redact(text).split()), 200)


def _same(case: Case, other: Case) -> bool:
    parts = ("inputs", "should_trigger", "expect", "judges")
    return all(getattr(case, part) == getattr(other, part) for part in parts)
