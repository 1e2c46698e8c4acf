"""Work a patch up on a sample that the fixer sees: each candidate builds on the best so far.

That proves nothing. The gate does, on other cases.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from upper.improve.net import scores
from upper.repair import guards
from upper.repair.briefing import failure_of
from upper.repair.candidate import change_between
from upper.repair.fixer_notes import FixerNotes
from upper.repair.fixers.protocol import NoPatch, Proposal
from upper.repair.goals.own_task import ask_fixer
from upper.repair.history import CaseHistory
from upper.repair.run import RepairRun
from upper.repair.version import Version
from upper.results.repair import Attempt
from upper.results.trial import Trial
from upper.skill.diff import unified_diff
from upper.skill.snapshot import Snapshot
from upper.suite.model import Case
from upper.system.events import Notice, activity, emit
from upper.system.prompts import quote, render

_MOST_OBJECTIONS = 3
"""After these, the fixer has the last word. Its patch may be one that the user can approve."""


@dataclass(frozen=True)
class CaseResult:
    case: Case
    trial: Trial


@dataclass(frozen=True)
class Screened:
    """A version, and how it did on each case of the sample."""

    version: Version
    results: list[CaseResult]
    proposal: Proposal | None = None
    """None for the branch's last version."""

    @property
    def passing(self) -> list[CaseResult]:
        return [result for result in self.results if result.trial.passed]

    @property
    def failing(self) -> list[CaseResult]:
        return [result for result in self.results if not result.trial.passed]

    def lead_over(self, other: "Screened") -> int:
        lead = 0
        for ours, theirs in zip(self.results, other.results, strict=True):
            before, after = scores(theirs.trial, ours.trial)
            lead += after - before
        return lead


@dataclass(frozen=True)
class Setback:
    """A change to the best candidate that did not help."""

    diff: str
    why: str
    broken: list[CaseResult] = field(default_factory=list)


def refine(
    run: RepairRun, sample: Sequence[CaseHistory], refused: Sequence[Attempt], proof_runs: int
) -> Proposal | NoPatch | None:
    """Return the candidate that does best on the sample, or None if none beats the last version.

    If the guards refuse them all, the first is returned, so that its refusal goes on record.
    """
    best = Screened(run.repair.tip, [CaseResult(case.request.case, case.known[-1]) for case in sample])
    setbacks: list[Setback] = []
    first_refused = None
    any_ran = False
    for number in range(1, run.settings.candidates + 1):
        if best.proposal and not (best.failing and _budget_covers(run, len(sample) + proof_runs)):
            break
        with activity(f"Writing candidate {number} of {run.settings.candidates}"):
            answer = _ask(run, sample, best, setbacks, refused)
        if isinstance(answer, NoPatch):
            if number == 1:
                return answer
            break
        version = _version(run, answer.files)
        diff = unified_diff(best.version.files, version.files)
        objection = _objection(run, version)
        if objection:
            first_refused = first_refused or answer
            setbacks.append(Setback(diff, objection))
            continue
        any_ran = True
        screened = _screen(run, sample, version, answer)
        if screened.lead_over(best) > 0:
            best = screened
            setbacks = []
        else:
            setbacks.append(_no_better(screened, best, diff))
    if not any_ran:
        return first_refused
    if best.proposal is None:
        emit(Notice("No candidate did better on the sample, so none goes on to the proof."))
    return best.proposal


def _ask(
    run: RepairRun, sample: Sequence[CaseHistory], best: Screened, setbacks: list[Setback], refused: Sequence[Attempt]
) -> Proposal | NoPatch:
    notes = FixerNotes(run.repair.folder) if run.settings.keep_notes else None
    task = render("improve/net_task", best=best, setbacks=setbacks, notes=notes)
    histories = run.history.of({case.key: best.version.plan[case.key] for case in sample})
    failures = [failure_of(case) for case in histories if case.failure]
    objections: list[str] = []

    def objection(files: Snapshot) -> str | None:
        """One line that a guard refuses should not cost a whole candidate."""
        reason = _objection(run, _version(run, files)) if len(objections) < _MOST_OBJECTIONS else None
        if reason is None:
            return None
        objections.append(reason)
        return f"Your edits are kept, but the patch would be refused.\n{quote(reason, 'reason')}"

    tools = [notes.tool] if notes else []
    return ask_fixer(run, task, refused, failures, tools, start=best.version, objection=objection)


def _version(run: RepairRun, files: Snapshot) -> Version:
    return run.repair.version(run.repair.without_ignored(files))


def _screen(run: RepairRun, sample: Sequence[CaseHistory], version: Version, proposal: Proposal) -> Screened:
    requests = [version.plan[case.key] for case in sample]
    trials = run.history.draw([(request, "sample") for request in requests], "Trying the candidate")
    results = [CaseResult(request.case, trial) for request, trial in zip(requests, trials, strict=True)]
    return Screened(version, results, proposal)


def _no_better(screened: Screened, best: Screened, diff: str) -> Setback:
    broken = []
    for result, before in zip(screened.results, best.results, strict=True):
        if before.trial.passed and not result.trial.passed:
            broken.append(result)
    return Setback(diff, f"With it {len(screened.passing)} cases passed, against {len(best.passing)}.", broken)


def _objection(run: RepairRun, new: Version) -> str | None:
    """Return why this version may not be run. Nothing is run that the guards have not read."""
    change = change_between(run, run.repair.tip, new)
    found = guards.review(change, guards.GuardSettings(max_growth=run.settings.max_growth))
    if found.refusal:
        return found.refusal.detail
    if found.kind == "evals":
        return "It changes only the evals."
    return str(new.plan_error) if new.plan_error else None


def _budget_covers(run: RepairRun, runs: int) -> bool:
    limit = run.budget.limits.max_runs
    return limit is None or run.budget.spent.runs + runs <= limit
