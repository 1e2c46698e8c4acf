"""The one way onto the branch, whoever wrote the patch: guards, then the proof of its claim, then a commit."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from upper.repair import guards
from upper.repair.candidate import Candidate
from upper.repair.claims import Claim, Gain, Mends
from upper.repair.findings import with_reproductions
from upper.repair.gate import GateResult
from upper.repair.git.commit_message import commit_message
from upper.repair.git.merge import merge
from upper.repair.harmful_edit import Rest, rest_without_harm
from upper.repair.journal import TRIED_WITH, Author, Decided, Patch
from upper.repair.outage import unless_an_outage
from upper.repair.proofs import PROVERS, exact_claim
from upper.repair.run import RepairRun
from upper.repair.script_proofs import neutralised_reproduction
from upper.repair.second_opinion import reviewer_refusal
from upper.repair.version import case_ids
from upper.results.events import PatchDecided, PatchProposed
from upper.results.repair import Attempt, Cause, GuardReason, Purpose
from upper.skill.diff import OutOfScope, unified_diff
from upper.skill.snapshot import Snapshot
from upper.system.events import emit
from upper.system.secrets import redact


@dataclass(frozen=True, kw_only=True)
class Submission:
    """A change to the branch's last version, not yet stored."""

    files: Snapshot
    summary: str
    author: Author
    claim: Claim = field(default_factory=Mends)
    purpose: Purpose = "repair"
    cause: Cause = "unknown"
    evidence: str = ""
    about: Sequence[str] = ()
    kept_back: Sequence[str] = ()
    origin: str = ""
    user_words: str = ""
    quotation: str = ""


def review(run: RepairRun, answer: Submission | Patch) -> Attempt:
    """Guard, prove and commit a patch. If one of its edits does harm, go on with the rest.

    Safe to call again after any interruption: stored trials are replayed, not paid for.
    """
    patch = answer if isinstance(answer, Patch) else _store(run, answer)
    while isinstance(patch, Patch):
        attempt, rest = _review_patch(run, patch)
        if rest is None:
            return attempt
        if patch.author == "user":
            # Half of somebody's own patch is committed only at their word.
            _hold_for_approval(run, rest)
            return attempt
        patch = rest
    return patch


def refuse(run: RepairRun, summary: str, reason: GuardReason, detail: str) -> Attempt:
    """Record the refusal of a patch that cannot even be stored."""
    number = run.repair.journal.next_number
    return _record(run, Attempt(number=number, summary=summary, verdict="rejected", reason=reason, detail=detail))


def _store(run: RepairRun, submission: Submission) -> Patch | Attempt:
    """Return the stored patch, or the refusal of one that must not reach the disk."""
    repair = run.repair
    files = repair.without_ignored(submission.files)
    secret = guards.secret_refusal(repair.tip_files, files)
    if secret:
        return refuse(run, submission.summary, secret.reason, secret.detail)
    try:
        repair.user.require_storable(repair.tip_files, files)
    except OutOfScope as error:
        return refuse(run, submission.summary, "out_of_scope", f"{error.message}.")
    suite = repair.location.suite_file
    if suite and suite.is_relative_to(repair.home):
        suite = suite.relative_to(repair.home)
    patch = Patch(
        **{**vars(submission), "files": repair.snapshots.put(files)},
        **{name: getattr(repair.options, name) for name in TRIED_WITH},
        confined=repair.options.confined,
        unconfined=repair.options.unconfined,
        number=repair.journal.next_number,
        base=repair.snapshots.put(repair.tip_files),
        suite=str(suite) if suite else None,
        max_growth=run.settings.max_growth,
        left_out=_nothing_to_lose(run) if submission.author == "fixer" else [],
    )
    for earlier in repair.journal.patches.values():
        same = (earlier.base, earlier.files) == (patch.base, patch.files)
        if same and isinstance(earlier.claim, Gain) and isinstance(patch.claim, Mends):
            # The same draws give the same verdict from stored trials, so no patch gets a second throw of the dice.
            patch.claim = earlier.claim
            patch.extra_rounds = earlier.extra_rounds
    return patch


def _nothing_to_lose(run: RepairRun) -> list[str]:
    """Return the blocked cases that no patch can harm, since no check of theirs has passed."""
    keys = []
    for record in run.repair.journal.stuck:
        for case in run.history.of(run.repair.stored_version(record.files).plan):
            has_passes = any(trial.passed or any(check.passed for check in trial.checks) for trial in case.known)
            if case.case_id in record.blocker.cases and not has_passes:
                keys.append(case.key)
    return keys


def _review_patch(run: RepairRun, patch: Patch) -> tuple[Attempt, Patch | None]:
    """Return the verdict, and what is left of a harmful patch without the edit that does the harm."""
    repair = run.repair
    fitted = _fit_to_the_tip(run, patch)
    if isinstance(fitted, Attempt):
        return _record(run, fitted), None
    repair.journal.append(fitted)
    old, new = repair.stored_version(fitted.base), repair.stored_version(fitted.files)
    candidate = Candidate(run, fitted, old, new, list(patch.flags))
    attempt = _blank_attempt(run, fitted, redact(unified_diff(old.files, new.files)))
    described = (patch.cause, patch.summary, patch.evidence, attempt.diff, attempt.purpose)
    emit(PatchProposed(repair.name, patch.number, *described))
    spent_before = run.budget.spent

    rest = None
    found = guards.review(candidate.change, _guard_settings(candidate))
    candidate.flags += found.flags
    if found.refusal and not _is_approved(candidate, found.refusal):
        _fill_in_refusal(attempt, found.refusal)
    else:
        result = _prove(candidate, only_evals=found.kind == "evals")
        _fill_in_result(attempt, result, candidate)
        rest = rest_without_harm(candidate, result)
    if attempt.verdict == "accepted" and found.kind == "skill":
        _take_a_last_look(candidate, attempt)

    spent = run.budget.spent
    attempt.flags = candidate.flags
    attempt.runs = spent.runs - spent_before.runs
    attempt.cost_usd = None if spent.cost_usd is None else spent.cost_usd - (spent_before.cost_usd or 0)
    if rest:
        attempt.detail += f" {rest.finding}"
    if attempt.verdict == "accepted":
        attempt.commit = repair.commit(new.files, commit_message(repair, attempt))
    _record(run, attempt)
    return attempt, _patch_of(rest, candidate) if rest else None


def _fit_to_the_tip(run: RepairRun, patch: Patch) -> Patch | Attempt:
    """Move a patch onto a branch that has changed since it was written, or refuse it."""
    repair = run.repair
    if repair.tip_files.digest in (patch.base, patch.files):
        return patch
    moved = merge(repair.snapshots.get(patch.base), repair.tip_files, repair.snapshots.get(patch.files))
    if moved.conflicts:
        detail = (
            f"it conflicts with the branch, where {', '.join(moved.conflicts)} changed in the same place "
            "since it was written. Make the edit again in a fresh `upper draft`."
        )
        return Attempt(number=patch.number, summary=patch.summary, verdict="rejected", reason="conflict", detail=detail)
    claim = Mends() if isinstance(patch.claim, Gain) else patch.claim
    base, files = repair.snapshots.put(repair.tip_files), repair.snapshots.put(moved.files)
    return patch.model_copy(update={"base": base, "files": files, "claim": claim, "left_out": []})


def _guard_settings(candidate: Candidate) -> guards.GuardSettings:
    repair = candidate.run.repair
    written: set[str] = set()
    for patch in repair.journal.patches.values():
        if patch.purpose in ("sibling", "cover"):
            written.update(patch.about)
    own_cases = frozenset(written.difference(repair.start.cases))
    settings = guards.GuardSettings(max_growth=candidate.patch.max_growth, own_cases=own_cases)
    return with_reproductions(settings, repair.journal, candidate.patch.user_words)


def _is_approved(candidate: Candidate, refusal: guards.Refusal) -> bool:
    allowed = refusal.reason == "weakens_eval" and candidate.run.settings.allow_eval_edits
    if not refusal.needs_approval or not (candidate.patch.approved or allowed):
        return False
    candidate.flags.append(f"approved by the user despite {refusal.reason}: {refusal.detail}")
    return True


def _prove(candidate: Candidate, only_evals: bool) -> GateResult:
    still_broken = only_evals and not candidate.new.runnable
    if candidate.old.runnable and not still_broken and candidate.new.plan_error:
        detail = f"The suite cannot run after the patch: {candidate.new.plan_error}"
        return GateResult("inconclusive", "environment", detail, [])
    neutralised = neutralised_reproduction(candidate)
    if neutralised:
        return neutralised
    claim = exact_claim(candidate, only_evals)
    if claim != candidate.patch.claim:
        candidate.store_claim(claim)
    return unless_an_outage(candidate, PROVERS[claim.kind](candidate, claim))


def _take_a_last_look(candidate: Candidate, attempt: Attempt) -> None:
    """Say what the proof could not try, and let the model reviewer hold the patch."""
    candidate.flags += candidate.neighbour_test.flags(candidate.run.history, candidate.new)
    objection = reviewer_refusal(candidate, candidate.change, _guard_settings(candidate))
    if objection and not _is_approved(candidate, objection):
        _fill_in_refusal(attempt, objection)


def _blank_attempt(run: RepairRun, patch: Patch, diff: str) -> Attempt:
    about_the_patch = patch.model_dump(include={"number", "purpose", "summary", "cause", "evidence"})
    # The fixer may have met a case after all, as one that an earlier patch harmed.
    unseen = [case for case in patch.kept_back if case not in run.repair.journal.seen]
    return Attempt(**about_the_patch, kept_back=unseen, diff=diff, verdict="rejected", reason="empty")


def _fill_in_refusal(attempt: Attempt, refusal: guards.Refusal) -> None:
    attempt.verdict = "needs_approval" if refusal.needs_approval else "rejected"
    attempt.reason = refusal.reason
    attempt.detail = refusal.detail
    attempt.cases = refusal.cases


def _fill_in_result(attempt: Attempt, result: GateResult, candidate: Candidate) -> None:
    attempt.verdict = result.verdict
    attempt.reason = result.reason
    attempt.detail = result.detail
    attempt.judged = candidate.judged
    attempt.net_gain = candidate.net_gain
    if candidate.new.plan_error:
        return
    attempt.cases = case_ids(candidate.new.plan, result.cases)
    for case in candidate.run.history.of(candidate.new.plan):
        if case.measured:
            attempt.results[case.key] = case.tally


def _patch_of(rest: Rest, candidate: Candidate) -> Patch:
    repair, patch = candidate.run.repair, candidate.patch
    changes = {
        "number": repair.journal.next_number,
        "files": repair.snapshots.put(rest.files),
        "rest_of": patch.number,
        "origin": "",
        "flags": [*patch.flags, f"this is patch {patch.number} without one edit. {rest.finding}"],
    }
    return patch.model_copy(update=changes)


def _hold_for_approval(run: RepairRun, rest: Patch) -> None:
    snapshots = run.repair.snapshots
    run.repair.journal.append(rest)
    attempt = _blank_attempt(run, rest, redact(unified_diff(snapshots.get(rest.base), snapshots.get(rest.files))))
    attempt.verdict = "needs_approval"
    attempt.reason = "regression"
    attempt.detail = f"This is patch {rest.rest_of} without the edit that did harm. It has not been tested yet."
    _record(run, attempt)


def _record(run: RepairRun, attempt: Attempt) -> Attempt:
    run.repair.journal.append(Decided(attempt=attempt))
    emit(PatchDecided(run.repair.name, attempt))
    return attempt
