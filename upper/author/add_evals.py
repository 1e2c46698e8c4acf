"""Write cases into a skill's suite, and find out what each is worth."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel

from upper.author.rehearsal import Rehearsal, with_cases
from upper.author.rules import Rule, list_rules
from upper.author.saving import place_in, save_all
from upper.author.soundness import weaknesses
from upper.author.tryout import Tryout, try_cases
from upper.author.writer import Batch, Order, Written, takes_requests, write_cases
from upper.evaluate.budget import Budget, MeteredModel
from upper.evaluate.options import TrialOptions
from upper.evaluate.subject import Subject, load_subject_or_bare
from upper.models.select import choose_fixer, open_model
from upper.results.trial import Status
from upper.skill.find import SkillLocation
from upper.suite.extend import file_for_new_cases, holds_triggers
from upper.suite.model import Case, Suite
from upper.system.errors import UpperError
from upper.system.events import activity


class AddedCase(BaseModel):
    id: str
    file: str
    """From the skill root."""
    title: str = ""
    covers: list[str]
    warnings: list[str] = []
    with_skill: Status | None = None
    """None if it was not tried."""
    without_skill: Status | None = None
    failures: list[str] = []


class AddedEvals(BaseModel):
    skill: str
    cases: list[AddedCase]
    rules: list[Rule]
    uncovered: list[str]
    """The rules that still have no case."""
    files: list[str]
    warnings: list[str]
    """About cases that were dropped."""


def add_evals(
    location: SkillLocation,
    wish: str | None,
    options: TrialOptions,
    *,
    budget: Budget | None = None,
    confirm: Callable[[str], bool] | None = None,
) -> AddedEvals:
    """`confirm` is asked before a case reaches a real service.

    Raises OutOfBudget only before anything is written; later, a spent budget leaves cases untried.
    """
    budget = budget or Budget()
    location = suite_to_extend(location)
    subject = _load(location)
    place_in(location.root, file_for_new_cases(subject.suite) or "evals")
    if not takes_requests(subject):
        advice = "this suite runs on the engine verify, where a prompt is the script's inputs; copy a case and edit it"
        raise UpperError(advice, location.root / subject.suite.file)
    model = MeteredModel(open_model(choose_fixer(options.fixer)), budget)
    rehearsal = Rehearsal(subject, options, budget)
    with budget.timed(), activity(f"Writing cases for {subject.skill.name}"):
        has_triggers = any(case.should_trigger is not None for case in subject.suite.cases)
        order = Order(
            list_rules(model, subject), (wish or "").strip() or None, triggers=not has_triggers, engines=options.engines
        )
        wanted = order.wish or order.open_rules or order.triggers or not subject.suite.cases
        batch = write_cases(model, subject, order, rehearsal) if wanted else Batch()
    cases: list[AddedCase] = []
    files: list[str] = []
    if batch.written:
        files, extended, stored = _store(location, [written.case for written in batch.written])
        tried = try_cases(extended, stored, options, budget, confirm, rehearsal.trials)
        cases = [_added(case, written, tried[case.id]) for case, written in zip(stored, batch.written, strict=True)]
    elif order.wish and not batch.dropped:
        batch.dropped.append(f"{model.name} wrote no new case for this wish.")
    rules = [_with_new_cases(rule, batch.written, cases) for rule in order.rules]
    return AddedEvals(
        skill=subject.skill.name,
        cases=cases,
        rules=rules,
        uncovered=[rule.citation for rule in rules if not rule.cases],
        files=files,
        warnings=batch.dropped,
    )


def suite_to_extend(location: SkillLocation) -> SkillLocation:
    """A trigger set stands for the skill's suite: it takes no graded case, and alone shows none of those there are."""
    subject = _load(location) if location.suite_file else None
    return SkillLocation(location.root) if subject and holds_triggers(subject.files, subject.suite.file) else location


def _load(location: SkillLocation) -> Subject:
    return load_subject_or_bare(location.root, location.suite_file)


def _store(location: SkillLocation, cases: Sequence[Case]) -> tuple[list[str], Subject, list[Case]]:
    """The paths written, the skill as it now is, and the cases as they read back."""
    # The user may have edited the suite while the model wrote.
    before = _load(location)
    files, after = with_cases(before, cases)
    stored = [_read_back(case, after.suite) for case in cases]
    changes = {path: file for path, file in before.files.changes_to(files).items() if file}
    save_all(location.root, changes)
    return list(changes), after, stored


def _read_back(case: Case, suite: Suite) -> Case:
    if found := next((other for other in suite.cases if other.id == case.id), None):
        return found
    problem = suite.broken_cases.get(case.id, "it is not found there")
    raise UpperError(f"nothing was written, as the suite would not hold the case {case.id!r}: {problem}")


def _added(case: Case, written: Written, tryout: Tryout) -> AddedCase:
    return AddedCase(
        id=case.id,
        file=case.file,
        title=written.case.title,
        covers=written.covers,
        warnings=[*weaknesses(case), *tryout.warnings],
        with_skill=tryout.with_skill,
        without_skill=tryout.without_skill,
        failures=tryout.failures,
    )


def _with_new_cases(rule: Rule, written: Sequence[Written], added: Sequence[AddedCase]) -> Rule:
    new = [case.id for item, case in zip(written, added, strict=True) if rule in item.rules]
    return rule.model_copy(update={"cases": [*rule.cases, *new]})
