"""Patches written elsewhere, and patches that wait: `draft`, `try` and `approve`."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from upper.evaluate.budget import Budget, Limits, OutOfBudget
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.repair.blockers import waiting_step
from upper.repair.claims import Claim, GainsOverall, JudgedBetter, Mends, NoHarm, PassesTests
from upper.repair.commands import chosen_options, command
from upper.repair.dependents import check_dependents
from upper.repair.estimate import announce
from upper.repair.findings import compare_cases_that_pass_now, findings_of, retest_findings
from upper.repair.git.copies import edits_in
from upper.repair.git.links import with_outside_copied
from upper.repair.git.opening import find_repair, locked_repair
from upper.repair.git.user_files import read_without
from upper.repair.goals.find import FindFaults
from upper.repair.journal import TRIED_WITH, Drafted, Patch
from upper.repair.limits import shared_budget, skill_budget
from upper.repair.loop import repair as work_through
from upper.repair.removed_findings import drop_removed_findings
from upper.repair.review import Submission, refuse, review
from upper.repair.run import RepairRun
from upper.repair.settings import FixSettings
from upper.repair.summary import write_iteration, write_outcome
from upper.repair.unproven import unproven_blockers
from upper.repair.unsearched import unsearched_patches
from upper.repair.verdict import standing_blockers, target_is_met
from upper.results.finding import Finding
from upper.results.proof import Judged, NetGain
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
    judged: Judged | None = None
    net_gain: NetGain | None = None
    after: Tally | None = None
    """The cases that pass on the branch now."""
    failing: list[str] = []
    findings: list[Finding] = []
    rest: int | None = None
    """For a harmful patch, the number of the same patch without the edit that does the harm. It waits for approval."""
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

    summary = redact(why) if why else None

    def attempt(run: RepairRun) -> Attempt:
        return _review_copy_or_diff(run, copy, text, summary)

    with _working(location, options, shared_budget(limits, parent), settings) as run:
        return _conclude(run, attempt)


def _review_copy_or_diff(run: RepairRun, copy: Path | None, diff: str, why: str | None) -> Attempt:
    repair = run.repair
    summary = why or f"Patch {repair.name}"
    sent = f"{copy} {read_without(copy, repair.state).digest}" if copy else diff
    origin = hashlib.sha256(sent.encode(errors="replace")).hexdigest()[:20]
    cut_off = repair.journal.unreported
    if cut_off and cut_off.origin == origin and cut_off.files == repair.tip_files.digest:
        # The same command was killed just after its commit.
        result = review(run, cut_off)
        edited = edits_in(copy, repair)[1] if copy else None
    else:
        try:
            files, edited = edits_in(copy, repair) if copy else (apply_diff(repair.tip_files, diff), None)
        except OutOfScope as error:
            return refuse(run, summary, "out_of_scope", error.message)
        submission = Submission(
            files=files,
            summary=summary,
            author="user",
            claim=_claim_of(run.settings),
            purpose="shrink" if run.settings.shrink else "repair",
            evidence=why or "",
            origin=origin,
            user_words=redact(run.settings.problem or ""),
            quotation=run.settings.basis or "",
        )
        result = review(run, submission)
    if result.commit and edited is not None:
        repair.journal.append(Drafted(path=str(copy), base=repair.snapshots.put(edited)))
    return result


def _claim_of(settings: FixSettings) -> Claim:
    if settings.unproven:
        return NoHarm(wanted_for="unproven")
    if settings.shrink:
        return NoHarm(wanted_for="shrink")
    if settings.improve:
        return JudgedBetter(wish=redact(settings.wish or "").strip())
    if settings.accept == "net":
        return GainsOverall()
    return Mends()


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
        # What is left of a harmful patch has only been offered, so a guard may still want a word on it.
        patch = patch.model_copy(update={"approved": patch.approved or attempt.reason != "regression"})
    elif more_runs:
        patch = patch.model_copy(update={"extra_rounds": patch.extra_rounds + more_runs})
    elif attempt.reason != "environment":
        patch = patch.model_copy(update={"claim": NoHarm(wanted_for="unproven")})
    if isinstance(patch.claim, PassesTests):
        # It comes alone, so there is no search for harm to share.
        patch = patch.model_copy(update={"claim": PassesTests(test=patch.claim.test)})
    if options.unconfined:
        patch = patch.model_copy(update={"unconfined": True})
    location = SkillLocation(location.root, location.root / patch.suite if patch.suite else None)
    with _working(location, _as_tried(options, patch), shared_budget(limits, parent), FixSettings()) as run:
        return _conclude(run, lambda run: review(run, patch))


def _as_tried(options: TrialOptions, patch: Patch) -> TrialOptions:
    given = chosen_options(options)
    options = replace(options, confined=patch.confined, unconfined=patch.unconfined)
    return replace(options, **{name: getattr(patch, name) for name in TRIED_WITH if name not in given})


@contextmanager
def _working(
    location: SkillLocation, options: TrialOptions, shared: Budget, settings: FixSettings
) -> Iterator[RepairRun]:
    with locked_repair(location, options) as repair:
        if repair.branch:
            repair.repository.require_not_checked_out(repair.branch)
        suite = repair.tip.suite
        parallelism = options.parallelism or (suite.parallelism if suite else DEFAULT_PARALLELISM)
        budget = skill_budget(shared, len(repair.tip.cases) * max(1, len(options.engines)))
        with TrialPool(options, budget, parallelism) as pool:
            run = RepairRun.on(repair, pool, budget, settings)
            drop_removed_findings(run)
            # The patch may be the one that mends the suite.
            if repair.tip.runnable:
                run.take_in_earlier_results()
                announce(run, parallelism, with_fixer=False)
            repair.create_branch()
            yield run


def _conclude(run: RepairRun, attempt: Callable[[RepairRun], Attempt]) -> TryOutcome:
    """Run the attempt within the budget, then report on it and on the repair as a whole."""
    repair = run.repair
    try:
        with run.budget.timed():
            result = attempt(run)
        outcome = TryOutcome(**result.model_dump(include=set(TryOutcome.model_fields)), patch=result.number)
    except OutOfBudget as error:
        detail = f"Stopped, since {error}. The same command goes on from here."
        outcome = TryOutcome(verdict="inconclusive", reason="out_of_budget", detail=detail)
    harmed = []
    if outcome.commit and repair.tip.runnable:
        harmed = _harmed_dependents(run)
        # A comparison that is cut short leaves its finding unproven, and the next step says so.
        with suppress(OutOfBudget), run.budget.timed():
            compare_cases_that_pass_now(run)
    for blocker in harmed:
        run.block(blocker, whole_repair=True)
        outcome.blockers.append(blocker.model_copy(update={"detail": redact(blocker.detail)}))
    outcome.branch = repair.branch
    outcome.spent = run.budget.spent
    outcome.runs = outcome.spent.runs
    outcome.detail = redact(outcome.detail)
    for _, patch in repair.journal.waiting:
        if patch.rest_of is not None and patch.rest_of == outcome.patch:
            outcome.rest = patch.number
    if repair.tip.runnable:
        _add_the_repairs_state(run, outcome)
    outcome.next_step = harmed[0].next_step if harmed else _next_step(run, outcome)
    remember_last(repair.state, "try", outcome.model_dump(mode="json"))
    return outcome


def _add_the_repairs_state(run: RepairRun, outcome: TryOutcome) -> None:
    if outcome.commit:
        write_iteration(run)
    # With nothing to search for, this only takes up the marked tests that fail.
    work_through(run, [FindFaults()])
    retest_findings(run)
    outcome.findings = findings_of(run)
    if run.repair.tip.suite is None and not any(finding.test for finding in outcome.findings):
        return  # Nothing was tested, so there is no verdict on the skill.
    passed = target_is_met(run) and not standing_blockers(run)
    summary = write_outcome(run, "passed" if passed else "blocked")
    if outcome.commit and passed:
        run.hand_over_verdict()
    outcome.after = summary.after if summary.after.total else None
    outcome.report = summary.report
    outcome.findings = summary.findings
    outcome.failing = [case.key for case in run.cases() if case.in_doubt or case.no_score]


def _harmed_dependents(run: RepairRun) -> list[Blocker]:
    try:
        with run.budget.timed():
            return check_dependents(run)
    except OutOfBudget as error:
        detail = f"The skills that depend on this one were not tested, since {error}."
        step = f"`{command(run.repair, 'fix')}` tests them."
        return [Blocker(cause="unknown", cases=[], detail=detail, next_step=step)]


def _next_step(run: RepairRun, outcome: TryOutcome) -> str:
    repair = run.repair
    for attempt, _ in repair.journal.waiting:
        if attempt.number == outcome.patch:
            return f"It is kept. {waiting_step(repair, attempt)}"
        if attempt.number == outcome.rest:
            return waiting_step(repair, attempt)
    if outcome.verdict != "accepted":
        return ""
    if not repair.tip.runnable:
        return f"Mend this next: {repair.tip.plan_error}"
    unmended = [finding for finding in outcome.findings if finding.still_fails]
    if unmended and not unsearched_patches(repair.journal):
        return f"Mend this next: {unmended[0].summary}"
    unproven = unproven_blockers(run)
    if unproven:
        return f"{unproven[0].detail} {unproven[0].next_step}"
    whole = repair.tip.suite is None or (outcome.after and outcome.after.passed == outcome.after.total)
    verb = "diagnose" if outcome.failing else "apply" if whole else "run"
    return f"Next: `{command(repair, verb)}`."
