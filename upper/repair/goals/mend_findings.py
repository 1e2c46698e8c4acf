"""Commit each finding's test, and have the fixer mend those that a script test shows.

A finding that is an eval case is then a failing case like any other, which `MendFailures` takes on.
"""

from collections import Counter
from dataclasses import replace

from upper.findings.script_check import describe_failure
from upper.models.protocol import ModelError
from upper.repair import blockers
from upper.repair.briefing import brief_for, failure_of
from upper.repair.claims import EvalsOnly, PassesTests, ShowsFault
from upper.repair.commands import command
from upper.repair.findings import found_in, passes, script_trial
from upper.repair.fixers.finding import FindingFixer, Reproduced
from upper.repair.fixers.protocol import NoPatch, Proposal, Refused
from upper.repair.goals.find import reproduction_of
from upper.repair.journal import Found
from upper.repair.loop import Answer
from upper.repair.review import Submission
from upper.repair.run import RepairRun
from upper.results.repair import Attempt, Blocker, Cause
from upper.skill.snapshot import Snapshot
from upper.system.events import activity

TRIES = 3


class MendFindings:
    def __init__(self) -> None:
        self._offered: set[str] = set()
        self._tries: Counter[str] = Counter()

    def next_task(self, run: RepairRun) -> Found | None:
        for item in found_in(run.repair.journal):
            finding = item.finding
            if not finding.test or _name(item) in run.blocked_cases:
                continue
            if not _is_committed(run, item):
                return item
            if not finding.case and not passes(run, run.repair.tip, finding.test):
                return item
        return None

    def propose(self, run: RepairRun, task: Found) -> Answer:
        name = _name(task)
        if not _is_committed(run, task):
            return self._commit_the_test(run, task)
        trial = script_trial(run, run.repair.tip, name)
        if trial is None or trial.status != "FAIL":
            why = (trial.error or trial.checks[0].evidence) if trial else "It holds no test."
            return _blocker(run, name, "environment", f"{name} cannot run. {why}", "Mend that, then run `upper fix`.")
        for attempt, patch in run.repair.journal.waiting:
            if name in patch.about and not run.repair.journal.edited_since(patch):
                return blockers.waiting_blocker(run.repair, attempt, [name], _refused_for(run, name))
        if self._tries[name] >= TRIES:
            draft = command(run.repair, "draft")
            step = f"Edit the copy that `{draft}` makes and send it with `upper try`, or name another --fixer."
            return _blocker(run, name, "script", f"No patch was accepted for: {task.finding.summary}", step)
        run.count_attempt()
        self._tries[name] += 1
        return _ask_the_fixer(run, task, describe_failure(trial.failed_checks))

    def _commit_the_test(self, run: RepairRun, item: Found) -> Submission | Blocker:
        finding, name, tip = item.finding, _name(item), run.repair.tip
        if name in self._offered or item.files is None:
            detail = f"The branch does not hold the test for: {finding.summary}"
            return _blocker(run, name, "eval", detail, f"`{command(run.repair, 'discard')}` starts afresh.")
        self._offered.add(name)
        return Submission(
            files=reproduction_of(run, item).added_to(tip.files, tip.subject),
            summary=f"Reproduce: {finding.summary}",
            author="upper",
            claim=EvalsOnly() if finding.case else ShowsFault(test=name),
            purpose="reproduce",
            cause="eval",
            evidence=f"{finding.detail} The basis is {finding.basis}",
            about=[name],
        )


def _ask_the_fixer(run: RepairRun, item: Found, failure: str) -> Answer:
    test = _name(item)

    def failure_with(files: Snapshot) -> str | None:
        version = run.repair.version(files)
        if version.plan_error or passes(run, version, test):
            return None
        trial = script_trial(run, version, test)
        return describe_failure(trial.failed_checks) or "The test no longer runs." if trial else "The test is gone."

    brief = replace(brief_for(run, (), None), refused=[_refused(run, attempt) for attempt in _refused_for(run, test)])
    try:
        with activity(f"Mending {item.finding.summary}"):
            answer = FindingFixer(run.model).mend(
                brief, Reproduced(item.finding, item.user_words, failure, failure_with)
            )
    except ModelError as error:
        if error.fault != "refused":
            raise
        answer = NoPatch("unknown", error.message, "Name another model with --fixer.")
    if isinstance(answer, Proposal):
        # A patch that follows one which did harm gets a search of its own.
        did_harm = any(attempt.undone or attempt.reason == "regression" for attempt in _refused_for(run, test))
        shares = item.finding.source == "audit" and bool(run.repair.tip.cases) and not did_harm
        claim = PassesTests(test=test, shares_harm_search=shares)
        return Submission(**vars(answer), author="fixer", claim=claim, about=[test])
    if not answer.next_step:
        return None
    return _blocker(run, test, answer.cause, answer.evidence, answer.next_step)


def _name(item: Found) -> str:
    """What stands for a finding where a blocker or a patch lists cases."""
    return str(item.finding.case or item.finding.test)


def _is_committed(run: RepairRun, item: Found) -> bool:
    tip = run.repair.tip
    return item.finding.case in tip.cases if item.finding.case else item.finding.test in tip.files


def _refused_for(run: RepairRun, name: str) -> list[Attempt]:
    patches = run.repair.journal.patches
    refused = []
    for attempt in run.repair.journal.attempts:
        patch = patches.get(attempt.number)
        concerns_it = name in patch.about if patch else attempt.reason == "secret"
        if concerns_it and (attempt.verdict == "rejected" or attempt.undone):
            refused.append(attempt)
    return refused[-TRIES:]


def _refused(run: RepairRun, attempt: Attempt) -> Refused:
    """Return a refusal with the trials of the cases that the patch harmed."""
    patch = run.repair.journal.patches.get(attempt.number)
    if patch is None or attempt.reason != "regression":
        return Refused(attempt)
    cases = run.history.of(run.repair.stored_version(patch.files).plan)
    return Refused(attempt, [failure_of(case) for case in cases if case.case_id in attempt.cases and case.failure])


def _blocker(run: RepairRun, name: str, cause: Cause, detail: str, step: str) -> Blocker:
    tried = blockers.tried(_refused_for(run, name))
    return Blocker(cause=cause, cases=[name], detail=detail, next_step=step, tried=tried)
