"""The one way onto the branch, whoever wrote the patch: guards, then the gate, then a commit."""

from collections.abc import Sequence
from typing import Any

from upper.evaluate.script_tests import run_script_tests
from upper.repair.evidence import Standing
from upper.repair.gate import GateResult, run_gate
from upper.repair.git.commit_message import commit_message
from upper.repair.git.links import skill_text
from upper.repair.git.merge import merge
from upper.repair.guards import Change, GuardSettings, Review, review, secret_refusal
from upper.repair.journal import TRIED_WITH, Decided, Patch
from upper.repair.version import Plan, Version, case_ids
from upper.repair.work import Work
from upper.results.events import PatchDecided, PatchProposed
from upper.results.repair import Attempt, GuardReason, Tally
from upper.skill.diff import OutOfScope, unified_diff
from upper.skill.snapshot import Snapshot
from upper.suite.model import Case
from upper.system.events import emit
from upper.system.secrets import redact


def submit(work: Work, files: Snapshot, **about: Any) -> Attempt:
    """Put a change to the tip through guards and gate. `about` gives further fields of its Patch."""
    repair, options = work.repair, work.repair.options
    suite = repair.location.suite_file
    patch = Patch(
        number=repair.journal.next_number,
        base=repair.snapshots.put(repair.tip_files),
        files=files.digest,
        suite=str(suite.relative_to(repair.home) if suite.is_relative_to(repair.home) else suite) if suite else None,
        **{name: getattr(options, name) for name in TRIED_WITH},
        max_growth=work.settings.max_growth,
        **about,
    )
    if refusal := secret_refusal(repair.tip_files, files):
        return refuse(work, patch.summary, refusal.reason, refusal.detail)
    try:
        repair.user.require_storable(repair.tip_files, files)
    except OutOfScope as error:
        return refuse(work, patch.summary, "out_of_scope", f"{error.message}.")
    repair.snapshots.put(files)
    twins = (old for old in repair.journal.patches.values() if (old.base, old.files) == (patch.base, patch.files))
    if twin := next(twins, None):
        # The same draws give the same verdict from stored trials, so no patch gets a second throw of the dice.
        patch.targets, patch.extra_rounds = twin.targets, twin.extra_rounds
    return decide(work, patch)


def refuse(work: Work, summary: str, reason: GuardReason, detail: str) -> Attempt:
    """For a patch that cannot even be stored."""
    number = work.repair.journal.next_number
    return _record(work, Attempt(number=number, summary=summary, verdict="rejected", reason=reason, detail=detail))


def decide(work: Work, patch: Patch) -> Attempt:
    """Safe to call again after any interruption: stored trials are replayed, not paid for."""
    repair = work.repair
    if repair.tip_files.digest not in (patch.base, patch.files):
        moved = merge(repair.snapshots.get(patch.base), repair.tip_files, repair.snapshots.get(patch.files))
        if moved.conflicts:
            detail = f"it no longer fits: {', '.join(moved.conflicts)} changed since it was written"
            stale = Attempt(
                number=patch.number, summary=patch.summary, verdict="rejected", reason="empty", detail=detail
            )
            return _record(work, stale)
        rebased = {"base": repair.snapshots.put(repair.tip_files), "files": repair.snapshots.put(moved.files)}
        patch = patch.model_copy(update={**rebased, "targets": None})
    repair.journal.append(patch)
    return _Trying(work, patch).to_the_end()


def _record(work: Work, attempt: Attempt) -> Attempt:
    work.repair.journal.append(Decided(attempt=attempt))
    emit(PatchDecided(work.repair.name, attempt))
    return attempt


class _Trying:
    def __init__(self, work: Work, patch: Patch) -> None:
        self.work, self.repair, self.evidence, self.patch = work, work.repair, work.evidence, patch
        self.old, self.new = self.repair.stored_version(patch.base), self.repair.stored_version(patch.files)
        self.flags: list[str] = []

    def to_the_end(self) -> Attempt:
        patch, before = self.patch, self.work.budget.spent
        diff = redact(unified_diff(self.old.files, self.new.files))
        emit(PatchProposed(self.repair.name, patch.number, patch.cause, patch.summary, patch.evidence, diff))
        attempt = Attempt(
            number=patch.number,
            purpose=patch.purpose,
            summary=patch.summary,
            cause=patch.cause,
            evidence=patch.evidence,
            diff=diff,
            kept_back=patch.kept_back,
            **self._verdict(),
        )
        after = self.work.budget.spent
        attempt.flags, attempt.runs = self.flags, after.runs - before.runs
        attempt.cost_usd = None if after.cost_usd is None else after.cost_usd - (before.cost_usd or 0)
        if attempt.verdict == "accepted":
            attempt.commit = self.repair.commit(self.new.files, commit_message(self.repair, attempt))
        return _record(self.work, attempt)

    def _verdict(self) -> dict[str, Any]:
        found = self._review()
        self.flags += found.flags
        if refusal := found.refusal:
            allowed = refusal.reason == "weakens_eval" and self.work.settings.allow_eval_edits
            if not (refusal.needs_approval and (self.patch.approved or allowed)):
                verdict = "needs_approval" if refusal.needs_approval else "rejected"
                return {"verdict": verdict, "reason": refusal.reason, "detail": refusal.detail, "cases": refusal.cases}
            self.flags.append(f"approved by the user despite {refusal.reason}: {refusal.detail}")
        if unmeasured := self._unmeasurable(found):
            return vars(unmeasured)
        result = self._measure_evals() if found.kind == "evals" else self._script_tests() or self._gate()
        tallies: dict[str, Tally] = {s.key: s.tally for s in self.evidence.standings(self.new.plan) if s.measured}
        return {**vars(result), "cases": case_ids(self.new.plan, result.cases), "results": tallies}

    def _review(self) -> Review:
        old, new = self.old, self.new
        change = Change(old.files, new.files, old.suite, new.suite, new.suite_error, self.repair.home.name)
        written = (patch for patch in self.repair.journal.patches.values() if patch.purpose in ("sibling", "cover"))
        own = frozenset(case for patch in written for case in patch.about).difference(self.repair.start.cases)
        return review(change, GuardSettings(max_growth=self.patch.max_growth, own_cases=own))

    def _unmeasurable(self, found: Review) -> GateResult | None:
        if found.kind == "evals" and not self.new.runnable:
            return GateResult("accepted", "eval_change", "only the evals change; some cases still do not load", [])
        if self.old.runnable and (error := self.new.plan_error):
            return GateResult("inconclusive", "environment", f"The suite cannot run after the patch: {error}", [])
        return None

    def _measure_evals(self) -> GateResult:
        old, new = self.old.cases, self.new.cases
        changed = [case for case in {**old, **new} if _substance(old, case) != _substance(new, case)]
        standings = self._standings_of(changed)
        self.evidence.measure(standings, "Running the new cases on the skill as it is")
        failing = [s.key for s in self._standings_of(changed) if not s.passed and not s.skipped]
        if self.patch.purpose == "sibling" and (failing or not any(s.passed for s in self._standings_of(changed))):
            detail = "the repaired skill does not pass this generated case: the case is unsound, or the repair narrow"
            return GateResult("rejected", "no_gain", detail, changed)
        measured = f"; the skill does not pass {', '.join(failing)}" if failing else ""
        return GateResult("accepted", "eval_change", f"only the evals change{measured}", changed)

    def _standings_of(self, cases: Sequence[str]) -> list[Standing]:
        return [s for s in self.evidence.standings(self.new.plan) if s.request.case.id in cases]

    def _script_tests(self) -> GateResult | None:
        """The cheapest level. Tests that failed before the patch are not held against it."""
        if all(path.endswith(".md") for path in self.old.files.changes_to(self.new.files)):
            return None
        new = run_script_tests(self.new.subject, self.repair.options)
        if new is None or new.passed:
            return None
        old = run_script_tests(self.old.subject, self.repair.options)
        failed_before = {check.id for check in old.failed_checks} if old else set()
        broken = [f"{check.text}: {check.evidence}" for check in new.failed_checks if check.id not in failed_before]
        if old and not old.measured:
            self.flags.append(f"the skill's script tests could not run: {old.error}")
        elif broken or not new.measured:
            detail = "it fails the skill's script tests: " + ("; ".join(broken[:5]) or new.error)
            return GateResult("rejected", "regression", detail, [new.case_id])
        return None

    def _needs_gain(self) -> bool:
        if self.patch.unproven:
            self.flags.append("unproven: approved by the user without a significant gain")
            return False
        old, new = self.old, self.new
        shrinks = self.patch.purpose == "shrink" and _size(new) < _size(old)
        return not (shrinks or len(new.lint_errors) < len(old.lint_errors))

    def _gate(self) -> GateResult:
        need_gain = self._needs_gain()
        if need_gain:
            self.evidence.find_failures(self.old.plan)
        standings = self.evidence.standings(self.old.plan)
        targets = self.patch.targets or [s.key for s in sorted(standings, key=lambda s: s.flaky) if s.failure]
        known = {s.key: trial for s in standings if (trial := s.first_failure)}
        failures = {key: known[key] for key in targets if key in known}
        if need_gain and not failures:
            if errors := {s.key: s.error.error for s in standings if s.error}:
                return GateResult("inconclusive", "environment", next(iter(errors.values())), list(errors))
            detail = "no case fails without the patch; first add one that shows the fault"
            return GateResult("rejected", "no_gain", detail, [])
        self.patch = self.patch.model_copy(update={"targets": list(failures)})
        self.repair.journal.append(self.patch)
        plans = {"old": self._with_neighbours(self.old), "new": self._with_neighbours(self.new)}
        sample = self.evidence.sampler(plans, f"{self.patch.base[:8]}-{self.patch.files[:8]}")
        keys = [key for key in plans["new"] if key in plans["old"]]
        return run_gate(sample, keys, failures, need_gain=need_gain, extra_rounds=self.patch.extra_rounds)

    def _with_neighbours(self, version: Version) -> Plan:
        """A new description must not take the requests of the skills beside it."""
        if self.old.subject.skill.description == self.new.subject.skill.description:
            return version.plan
        return {**version.plan, **version.plan_for(self.old.neighbours_cases)}


def _size(version: Version) -> tuple[int, int]:
    """SKILL.md counts first, since it is always read: detail that moves to a reference is a shrink."""
    return len(skill_text(version.files) or ""), sum(len(file.data) for file in version.subject.installed.values())


def _substance(cases: dict[str, Case], case: str) -> Case | None:
    return cases[case].model_copy(update={"line": None}) if case in cases else None
