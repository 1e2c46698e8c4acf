"""Have a model write cases, and keep the valid ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, Field

from upper.author.draft import Draft, fresh_id
from upper.author.material import case_lines, other_files, reach_of, skill_texts
from upper.author.narrow import WISH, narrow_drafts
from upper.author.rehearsal import Rehearsal
from upper.author.rules import Rule
from upper.author.session import WritingSession
from upper.author.stubs import outside_commands
from upper.author.workbench import Workbench
from upper.documents.showing import show_files
from upper.evaluate.budget import OutOfBudget
from upper.evaluate.subject import Subject
from upper.models.protocol import Model, ModelError
from upper.results.trial import Trial
from upper.skill.snapshot import File, Snapshot
from upper.suite.model import Case
from upper.system.events import warn
from upper.system.prompts import render
from upper.system.secrets import redact
from upper.system.text import clip

MAX_CASES = 10
_REHEARSALS = 2
_OUTPUT_CHARACTERS = 30_000


class Drafts(BaseModel):
    cases: list[Draft] = Field(description="New cases, and in full those that replace one of the same id.")
    drop: list[str] = Field([], description="Ids of cases handed in earlier that you withdraw.")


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


def write_cases(
    model: Model, subject: Subject, order: Order, rehearsal: Rehearsal | None = None, hidden: Sequence[Path] = ()
) -> Batch:
    """With a `rehearsal`, the writer sees how its cases do on the skill, and can correct them before they are kept."""
    bench = Workbench(subject, subject.suite.cases, hidden)
    collector = _Collector(bench, order, rehearsal, trusted=not model.small)
    if model.small:
        collector.take(list(narrow_drafts(model, subject, order.open_rules, order.wish, triggers=order.triggers)))
        return collector.batch()
    prompt = render(
        "author/cases",
        files=skill_texts(subject),
        other_files=other_files(subject),
        cases=case_lines(subject.suite.cases),
        order=order,
        limit=MAX_CASES,
        reach=reach_of(subject),
        no_tools=_has_no_tools(subject, order),
        rehearsed=rehearsal is not None,
    )
    try:
        WritingSession(model, bench, "submit_cases", Drafts, collector.review).run(prompt)
    except (ModelError, OutOfBudget) as error:
        if not collector.valid:
            raise
        warn(f"The cases are kept as they were first written, since their writer could not go on: {error}")
    return collector.batch()


@dataclass
class _Collector:
    """The cases that the writer has handed in so far, by the ids that it gave them."""

    bench: Workbench
    order: Order
    rehearsal: Rehearsal | None
    trusted: bool
    valid: dict[str, Written] = field(default_factory=dict)
    invalid: dict[str, list[str]] = field(default_factory=dict)
    rehearsals: int = 0

    def review(self, drafts: Drafts, uses_tools: bool) -> str | None:
        """Return what the writer should know about this hand-in, or None if the work is done."""
        for name in drafts.drop:
            self.valid.pop(name, None)
            self.invalid.pop(name, None)
        changed = self.take(drafts.cases)
        trials = self._rehearse(changed) if uses_tools else []
        worth_a_look = [trial for trial in trials if not trial.passed or trial.produced_files]
        if not worth_a_look and not (self.invalid and drafts.cases):
            return None
        room = _OUTPUT_CHARACTERS // max(len(worth_a_look), 1)
        outputs = [show_files(trial.produced_files, room, trial.prompt, pictures=False).text for trial in worth_a_look]
        return render(
            "author/review",
            invalid=self.invalid,
            tried=list(zip(worth_a_look, outputs, strict=True)),
            passed=[trial.case_id for trial in trials if trial not in worth_a_look],
            names={written.case.id: name for name, written in self.valid.items()},
        )

    def take(self, drafts: Sequence[Draft]) -> list[Case]:
        """Keep the valid drafts, each in place of an earlier one of its id. Returns the new and changed cases."""
        changed = []
        names: set[str] = set()
        for draft in drafts:
            name = draft.id or draft.title
            if not name or name in names:
                name = fresh_id(name, names)
            names.add(name)
            problems = [*self.bench.problems_of(draft), *self._citation_problems(draft)]
            earlier = self.valid.pop(name, None)
            self.invalid.pop(name, None)
            if problems:
                self.invalid[name] = problems
                continue
            written = self._written(draft)
            if self._is_repeat(written.case):
                continue
            self.valid[name] = written
            if written != earlier:
                changed.append(written.case)
        return changed

    def batch(self) -> Batch:
        batch = Batch(list(self.valid.values()))
        for name, problems in self.invalid.items():
            batch.dropped.append(f"The case {name!r} was dropped: {'; '.join(problems)}.")
            warn(batch.dropped[-1])
        return batch

    def _written(self, draft: Draft) -> Written:
        subject = self.bench.subject
        rules = [rule for rule in self.order.rules if rule.id in draft.covers]
        covers = _citations(draft, rules, self.order.wish, subject)
        taken = case_ids(subject) | {written.case.id for written in self.valid.values()}
        commands = outside_commands(subject.installed)
        case = self.bench.case_of(draft, fresh_id(draft.id, taken), "\n".join(covers), commands)
        return Written(mark_services(case, subject, trusted=self.trusted), rules, covers)

    def _is_repeat(self, case: Case) -> bool:
        others = [*self.bench.subject.suite.cases, *(written.case for written in self.valid.values())]
        return any(_same(case, other) for other in others)

    def _citation_problems(self, draft: Draft) -> list[str]:
        sources = {rule.id for rule in self.order.rules}
        if self.order.wish:
            sources.add(WISH)
        if draft.should_trigger is None and sources and not sources.intersection(draft.covers):
            return ["`covers` names none of the listed rules, nor the wish"]
        return []

    def _rehearse(self, cases: Sequence[Case]) -> list[Trial]:
        if not cases or self.rehearsal is None or self.rehearsals >= _REHEARSALS:
            return []
        self.rehearsals += 1
        trials = self.rehearsal.run(cases)
        for trial in trials:
            produced = {name: File(data) for name, data in trial.produced_files.items()}
            self.bench.shell.beside[f"outputs/{trial.case_id}"] = Snapshot(produced)
        return trials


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


def _has_no_tools(subject: Subject, order: Order) -> bool:
    engine = subject.suite.settings.engine
    return "prompt" in order.engines if order.engines else engine is not None and engine.name == "prompt"


def _citations(draft: Draft, rules: Sequence[Rule], wish: str | None, subject: Subject) -> list[str]:
    wished = [f"wish: {_line(wish)}"] if wish and WISH in draft.covers else []
    return [*wished, *(rule.citation for rule in rules)] or [f"description: {_line(subject.skill.description)}"]


def _line(text: str) -> str:
    return clip(" ".join(redact(text).split()), 200)


def _same(case: Case, other: Case) -> bool:
    parts = ("inputs", "should_trigger", "expect", "judges")
    return all(getattr(case, part) == getattr(other, part) for part in parts)
