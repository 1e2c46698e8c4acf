"""Bring every check up to the target, or say what stands in the way."""

from collections import Counter
from dataclasses import dataclass, replace

from upper.models.protocol import ModelError
from upper.repair import blockers
from upper.repair.briefing import brief_for, failure_of
from upper.repair.causes import Group, group_failures
from upper.repair.fixers.protocol import NoPatch, Proposal
from upper.repair.git.links import skill_text
from upper.repair.goals.resume import patch_to_try_again
from upper.repair.history import CaseHistory
from upper.repair.journal import Patch
from upper.repair.kept_back import choose_shown
from upper.repair.loop import Answer
from upper.repair.measuring import RUNS_TO_CALL_FLAKY, follow_up, settle, shows_a_fault
from upper.repair.review import Submission
from upper.repair.run import OUTSIDE_THE_SKILL, RepairRun
from upper.results.repair import Attempt, Blocker
from upper.skill.model import SKILL_FILE
from upper.system.events import activity

_TOO_HIGH_TO_PROVE = 2 / 3
"""The gate cannot show a gain on a check that passes more often than this."""


@dataclass(frozen=True)
class Faults:
    """What fails on the last version, grouped by its likely cause."""

    groups: list[Group]

    @property
    def case_ids(self) -> list[str]:
        return list(dict.fromkeys(case for group in self.groups for case in group.case_ids))


class MendFailures:
    def __init__(self) -> None:
        self._misses: Counter[str] = Counter()
        """By case, the fixer's tries since the last one that gained."""
        self._gains_counted: set[int] = set()
        self._last_excuse = ""

    def next_task(self, run: RepairRun) -> Faults | Blocker | None:
        while True:
            cases = [case for case in run.cases() if case.case_id not in run.blocked_cases]
            blocker = _waiting_patch(run, cases) or _outage(run, cases)
            if blocker:
                return blocker
            if shows_a_fault(cases):
                task = _faults(run, cases)
                if task:
                    return task
            elif not (follow_up(run.history, cases) or _recount_flaky_cases(run, cases) or _revisit_blocked(run)):
                return None

    def propose(self, run: RepairRun, task: Faults | Blocker) -> Answer:
        if isinstance(task, Blocker):
            return task
        return patch_to_try_again(run, task.case_ids) or self._ask_the_fixer(run, task)

    def _ask_the_fixer(self, run: RepairRun, faults: Faults) -> Answer:
        first = faults.groups[0]
        if _skill_file_is_out_of_reach(run) and first.hint.cause != "script":
            return blockers.link_blocker(run.repair, first)
        fixer = run.fixer
        groups = faults.groups[:1] if fixer.one_cause_at_a_time else faults.groups
        shown, kept_back = choose_shown(groups, run.repair.journal.seen)
        ids = list(dict.fromkeys(failure.trial.case_id for failure in shown))
        self._forgive_after_a_gain(run)
        if min(self._misses[case] for case in ids) >= fixer.tries_per_cause:
            cases = _still_failing(run, _with_their_like(groups, ids))
            if not cases:
                return None
            return blockers.exhausted_blocker(run.repair, first, cases, _refused_for(run, ids), self._last_excuse)
        run.count_attempt()
        self._misses.update(ids)
        try:
            with activity(f"Looking into {', '.join(ids)}"):
                answer = fixer.repair(brief_for(run, shown, first.hint, len(kept_back)))
        except ModelError as error:
            if error.fault != "refused":
                raise
            answer = NoPatch("unknown", error.message, "Name another model with --fixer.")
        if isinstance(answer, NoPatch):
            self._last_excuse = answer.evidence
        if isinstance(answer, Proposal):
            return Submission(**vars(answer), author="fixer", about=ids, kept_back=kept_back)
        return _blocker_from(run, answer, groups, ids)

    def _forgive_after_a_gain(self, run: RepairRun) -> None:
        patches = run.repair.journal.patches
        for attempt in run.new_attempts:
            if attempt.reason == "gain" and attempt.number not in self._gains_counted:
                self._gains_counted.add(attempt.number)
                for case in patches[attempt.number].about:
                    del self._misses[case]


def _waiting_patch(run: RepairRun, cases: list[CaseHistory]) -> Blocker | None:
    """Block the cases whose patch waits for the user."""
    journal = run.repair.journal
    failing = {case.case_id for case in cases if case.in_doubt}
    for attempt, patch in journal.waiting:
        if patch.author != "fixer" or journal.edited_since(patch):
            continue
        affected = [case for case in _cases_that_wait(attempt, patch) if case in failing]
        if attempt.reason == "no_gain":
            affected = _still_failing(run, affected)
        if affected:
            return blockers.waiting_blocker(run.repair, attempt, affected, _refused_for(run, patch.about))
    return None


def _cases_that_wait(attempt: Attempt, patch: Patch) -> list[str]:
    cases = [*patch.about, *patch.kept_back]
    if attempt.reason == "weakens_eval":
        return [case for case in cases if case in attempt.cases] or patch.about
    return cases


def _outage(run: RepairRun, cases: list[CaseHistory]) -> Blocker | None:
    """Block the cases that give no score. No fixer is asked about those."""
    errors = [case.no_score for case in cases if case.no_score]
    if not errors:
        return None
    alike = [trial for trial in errors if trial.fault == errors[0].fault]
    return blockers.environment_blocker(run.repair, alike)


def _faults(run: RepairRun, cases: list[CaseHistory]) -> Faults | Blocker | None:
    """Return the work that these cases call for, or None if they were run again to be sure."""
    failing = [case for case in cases if case.under_target or (case.in_doubt and case.never_passed)]
    if not any(case.never_passed for case in failing):
        if run.history.run_until(failing, RUNS_TO_CALL_FLAKY, "Counting a flaky case"):
            return None
        rates = [rate for case in failing for rate in case.under_target]
        if all(rate.passed > _TOO_HIGH_TO_PROVE * rate.total for rate in rates):
            return blockers.flaky_blocker(failing, _refused_for(run, [case.case_id for case in failing]))
    tip = run.repair.tip
    return Faults(group_failures(tip.subject, [failure_of(case) for case in failing], tip.lint_errors))


def _recount_flaky_cases(run: RepairRun, cases: list[CaseHistory]) -> bool:
    """Run the cases that came and went on an earlier version, and that no patch was proved to mend.

    Such a case may pass its first runs here by luck.
    """
    journal = run.repair.journal
    kept = [attempt for attempt in journal.attempts if attempt.commit and not attempt.undone]
    proved = {case for attempt in kept if attempt.reason == "gain" for case in attempt.cases}
    unsteady = set()
    for attempt in kept:
        if attempt.number not in journal.patches or attempt.reason == "eval_change":
            continue
        before = run.repair.stored_version(journal.patches[attempt.number].base)
        for case in [] if before.plan_error else run.history.of(before.plan):
            if any(rate.passed for rate in case.under_target) and case.case_id not in proved:
                unsteady.add(case.key)
    again = [case for case in cases if case.key in unsteady]
    return run.history.run_until(again, RUNS_TO_CALL_FLAKY, "Counting a flaky case")


def _revisit_blocked(run: RepairRun) -> bool:
    """Run the blocked cases that a later patch may have mended on its way."""
    blocked = run.blocked_cases
    cases = []
    for case in run.cases():
        if case.case_id in blocked and blocked[case.case_id].cause not in (*OUTSIDE_THE_SKILL, "eval"):
            cases.append(case)
    if run.history.run_until([case for case in cases if not case.failure], 1, "Running the blocked cases"):
        return True
    return follow_up(run.history, [case for case in cases if case.flaky])


def _blocker_from(run: RepairRun, finding: NoPatch, groups: list[Group], shown: list[str]) -> Blocker | None:
    """Turn the fixer's finding into a blocker, for the cases that really are under the target."""
    if not finding.next_step:
        return None
    named = [case for case in shown if case in finding.cases] or shown
    cases = _with_their_like(groups, named, shown)
    if finding.cause == "flaky":
        run.history.run_until(_histories(run, cases), RUNS_TO_CALL_FLAKY, "Counting a flaky case")
        if not any(case.success for case in _histories(run, cases)):
            steady = f"{finding.evidence} Yet it failed all {RUNS_TO_CALL_FLAKY} runs, so it is not flaky."
            finding = replace(finding, cause="unknown", evidence=steady)
    if finding.cause not in OUTSIDE_THE_SKILL:
        cases = _still_failing(run, cases)
    if not cases:
        return None
    detail = finding.evidence
    if finding.cause == "flaky":
        detail = f"{detail} {blockers.flaky_counts(_histories(run, cases))}."
    tried = blockers.tried(_refused_for(run, shown))
    return Blocker(cause=finding.cause, cases=cases, detail=detail, next_step=finding.next_step, tried=tried)


def _with_their_like(groups: list[Group], named: list[str], shown: list[str] | None = None) -> list[str]:
    """Return the named cases, and the kept-back ones that fail in the same way as these."""
    cases = list(named)
    for group in groups:
        seen = [case for case in group.case_ids if case in (shown or named)]
        if group.alike and seen and all(case in named for case in seen):
            cases += [case for case in group.case_ids if case not in cases]
    return cases


def _still_failing(run: RepairRun, case_ids: list[str]) -> list[str]:
    """Follow these cases up, so that nothing is blocked for one unlucky run."""
    plan = {key: request for key, request in run.repair.tip.plan.items() if request.case.id in case_ids}
    settle(run.history, plan)
    in_doubt = {case.case_id for case in run.history.of(plan) if case.in_doubt}
    return [case for case in case_ids if case in in_doubt]


def _histories(run: RepairRun, case_ids: list[str]) -> list[CaseHistory]:
    return [case for case in run.cases() if case.case_id in case_ids]


def _refused_for(run: RepairRun, case_ids: list[str]) -> list[Attempt]:
    patches = run.repair.journal.patches
    refused = []
    for attempt in run.new_attempts:
        patch = patches.get(attempt.number)
        if attempt.verdict == "rejected" and (patch is None or set(patch.about).intersection(case_ids)):
            refused.append(attempt)
    return refused


def _skill_file_is_out_of_reach(run: RepairRun) -> bool:
    files = run.repair.tip_files
    return SKILL_FILE in files and files[SKILL_FILE].link and not skill_text(files)
