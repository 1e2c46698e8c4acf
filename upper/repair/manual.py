"""Patches written elsewhere, and patches that wait: `draft`, `try` and `approve`."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from upper.evaluate.budget import Budget, Limits, OutOfBudget
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.repair.blockers import waiting_step
from upper.repair.commands import chosen_options, command
from upper.repair.decide import decide, refuse, submit
from upper.repair.dependents import check_dependents
from upper.repair.git.branch import Repair
from upper.repair.git.copies import edits_in
from upper.repair.git.links import with_outside_copied
from upper.repair.git.opening import find_repair, locked_repair
from upper.repair.journal import TRIED_WITH, Drafted, Patch, Settled
from upper.repair.limits import announce, shared_budget, skill_budget
from upper.repair.summary import all_pass, read_summary, write_iteration, write_outcome
from upper.repair.work import FixSettings, Work
from upper.results.repair import Attempt, Blocker, GateReason, GuardReason, Spent, Tally, Verdict
from upper.results.state import remember_last
from upper.skill.diff import OutOfScope, apply_diff
from upper.skill.find import SkillLocation
from upper.skill.model import SKILL_FILE
from upper.suite.model import DEFAULT_PARALLELISM
from upper.system.errors import UpperError
from upper.system.secrets import redact
from upper.system.text import read_text


class TryOutcome(BaseModel):
    verdict: Verdict
    reason: GuardReason | GateReason | Literal["out_of_budget"]
    detail: str
    cases: list[str] = []
    branch: str | None = None
    commit: str | None = None
    runs: int = 0
    patch: int | None = None
    flags: list[str] = []
    after: Tally | None = None
    """The cases that pass on the branch now."""
    failing: list[str] = []
    blockers: list[Blocker] = []
    """Harm to the skills that depend on this one."""
    spent: Spent = Spent()
    report: str | None = None
    next_step: str = ""


def draft(location: SkillLocation, options: TrialOptions) -> Path:
    """A fresh copy of the tip, outside the user's folders, so that no agent loads it as a second skill."""
    with locked_repair(location, options) as repair:
        repair.create_branch()
        copy = Path(tempfile.mkdtemp(prefix="upper-draft-")).resolve() / repair.home.name
        with_outside_copied(repair.user.working(repair.tip_files), repair.home).write(copy)
        repair.journal.append(Drafted(path=str(copy), base=repair.snapshots.put(repair.tip_files)))
        return copy


def try_patch(
    location: SkillLocation,
    options: TrialOptions,
    limits: Limits,
    settings: FixSettings,
    *,
    copy: Path | None = None,
    diff: Path | str | None = None,
    why: str | None = None,
    parent: Budget | None = None,
) -> TryOutcome:
    """`copy` is an edited copy of the skill. `diff` is a file, or the text of a diff."""
    if (copy is None) == (diff is None):
        raise UpperError("give the patch with either --from DIR or --patch FILE")
    if copy is not None:
        copy = (copy.parent if copy.name == SKILL_FILE else copy).resolve()
        if not copy.is_dir() or not ((copy / SKILL_FILE).exists() or (copy / "evals").exists()):
            raise UpperError(f"--from needs a copy of the skill's folder, with its {SKILL_FILE}", copy)
    text = read_text(diff) if isinstance(diff, Path) else diff or ""

    def attempt(work: Work) -> Attempt:
        repair, summary = work.repair, redact(why or f"Patch {work.repair.name}")
        try:
            files, edited = edits_in(copy, repair) if copy else (apply_diff(repair.tip_files, text), None)
        except OutOfScope as error:
            return refuse(work, summary, "out_of_scope", error.message)
        purpose = "shrink" if settings.shrink else "repair"
        about = {"summary": summary, "evidence": why or "", "purpose": purpose, "unproven": settings.unproven}
        result = submit(work, repair.without_ignored(files), **about)
        if result.commit and edited is not None:
            repair.journal.append(Drafted(path=str(copy), base=repair.snapshots.put(edited)))
        return result

    with _working(location, options, shared_budget(limits, parent), settings) as work:
        return _conclude(work, attempt)


def approve(
    location: SkillLocation,
    options: TrialOptions,
    limits: Limits,
    *,
    number: int | None = None,
    more_runs: int | None = None,
    parent: Budget | None = None,
) -> TryOutcome:
    """Send on a patch that waits, by default the latest, with the suite and engines that it was tried on."""
    repair = find_repair(location, options)
    waiting = [pair for pair in (repair.journal.waiting if repair else []) if number in (None, pair[1].number)]
    if not waiting:
        raise UpperError(f"no patch{f' {number}' if number else ''} waits for approval; `upper status` lists them")
    attempt, patch = waiting[-1]
    if attempt.verdict == "needs_approval":
        patch = patch.model_copy(update={"approved": True})
    elif more_runs:
        patch = patch.model_copy(update={"extra_rounds": patch.extra_rounds + more_runs, "unproven": False})
    elif attempt.reason != "environment":
        patch = patch.model_copy(update={"unproven": True})
    location = SkillLocation(location.root, location.root / patch.suite if patch.suite else None)
    with _working(location, _as_tried(options, patch), shared_budget(limits, parent), FixSettings()) as work:
        return _conclude(work, lambda work: decide(work, patch))


def _as_tried(options: TrialOptions, patch: Patch) -> TrialOptions:
    given = chosen_options(options)
    return replace(options, **{name: getattr(patch, name) for name in TRIED_WITH if name not in given})


@contextmanager
def _working(location: SkillLocation, options: TrialOptions, shared: Budget, settings: FixSettings) -> Iterator[Work]:
    with locked_repair(location, options) as repair:
        if repair.branch:
            repair.repository.require_not_checked_out(repair.branch)
        suite = repair.tip.suite
        parallelism = options.parallelism or (suite.parallelism if suite else DEFAULT_PARALLELISM)
        budget = skill_budget(shared, len(repair.tip.cases) * max(1, len(options.engines)))
        with TrialPool(options, budget, parallelism) as pool:
            work = Work.on(repair, pool, budget, settings)
            # The patch may be the one that mends the suite.
            if repair.tip.runnable:
                work.start_from_earlier_results()
                announce(work)
            repair.create_branch()
            yield work


def _conclude(work: Work, attempt: Callable[[Work], Attempt]) -> TryOutcome:
    repair = work.repair
    try:
        with work.budget.timed():
            result = attempt(work)
        outcome = TryOutcome(**result.model_dump(include=set(TryOutcome.model_fields)), patch=result.number)
    except OutOfBudget as error:
        detail = f"Stopped, since {error}. The same command goes on from here."
        outcome = TryOutcome(verdict="inconclusive", reason="out_of_budget", detail=detail)
    harmed, notes = _dependents_after(work, outcome)
    outcome.branch, outcome.spent, outcome.runs = repair.branch, work.budget.spent, work.budget.spent.runs
    outcome.detail = redact(outcome.detail)
    if repair.tip.runnable:
        if outcome.commit:
            write_iteration(work)
        # What blocked the last `fix` still holds, and tells the next one which cases to run afresh.
        last = None if outcome.commit else read_summary(repair)
        blockers = [blocker for blocker in last.blockers if not blocker.diff] if last else harmed
        summary = write_outcome(work, "passed" if all_pass(work) and not blockers else "blocked", blockers, notes)
        if outcome.commit and summary.status == "passed":
            repair.journal.append(Settled(files=repair.tip_files.digest))
        outcome.after, outcome.report = summary.after if summary.after.total else None, summary.report
        outcome.failing = [case.id for case in summary.cases if case.state in ("failed", "flaky", "error")]
    outcome.blockers = [blocker.model_copy(update={"detail": redact(blocker.detail)}) for blocker in harmed]
    outcome.next_step = harmed[0].next_step if harmed else _next_step(repair, outcome)
    remember_last(repair.state, "try", outcome.model_dump(mode="json"))
    return outcome


def _dependents_after(work: Work, outcome: TryOutcome) -> tuple[list[Blocker], list[str]]:
    if not (outcome.commit and work.repair.tip.runnable):
        return [], []
    try:
        with work.budget.timed():
            return check_dependents(work)
    except OutOfBudget as error:
        detail = f"The skills that depend on this one were not tested, since {error}."
        step = f"`{command(work.repair, 'fix')}` tests them."
        return [Blocker(cause="unknown", cases=[], detail=detail, next_step=step)], []


def _next_step(repair: Repair, outcome: TryOutcome) -> str:
    if waiting := [attempt for attempt, _ in repair.journal.waiting if attempt.number == outcome.patch]:
        return f"It is kept. {waiting_step(repair, waiting[0])}"
    if outcome.verdict != "accepted":
        return ""
    if not repair.tip.runnable:
        return f"Mend this next: {repair.tip.plan_error}"
    whole = outcome.after and outcome.after.passed == outcome.after.total
    verb = "diagnose" if outcome.failing else "apply" if whole else "run"
    return f"Next: `{command(repair, verb)}`."
