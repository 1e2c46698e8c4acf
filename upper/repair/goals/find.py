"""Reproduce the user's complaint, audit the skill, and take up the failing tests that `add-evals` left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from upper.evaluate.script_test_files import marked_tests
from upper.findings.audit import audit
from upper.findings.complaint import Complaint
from upper.findings.header import reproduction_in
from upper.findings.reproduce import reproduce
from upper.findings.reproduction import Reproduction
from upper.repair.commands import command
from upper.repair.findings import found_in, script_trial
from upper.repair.journal import Began, Found, Searched, Settled
from upper.repair.run import RepairRun
from upper.repair.searched_tip import SearchedTip
from upper.results.events import FaultsFound
from upper.results.repair import Blocker
from upper.system.events import activity, emit


@dataclass(frozen=True)
class Look:
    key: str
    """Names it in the journal, so that a repair which was cut off does not pay for it again."""
    find: Callable[[], Sequence[Reproduction]]
    user_words: str = ""


class FindFaults:
    """Only records what it finds. `MendFindings` commits each test, and then its patch."""

    def __init__(self, complaints: Sequence[Complaint] = ()) -> None:
        """`complaints` are taken on besides what the settings ask for."""
        self._complaints = complaints
        self._done: set[str] = set()

    def next_task(self, run: RepairRun) -> Look | None:
        finished = set(self._done)
        for record in run.repair.journal.all(Searched):
            if any(item.finding.test or item.finding.source == "audit" for item in record.found):
                finished.add(record.key)
        for look in _looks(run, self._complaints):
            if look.key not in finished:
                return look
        return None

    def propose(self, run: RepairRun, task: Look) -> None:
        self._done.add(task.key)
        journal = run.repair.journal
        found = [_stored(run, reproduction, task.user_words) for reproduction in task.find()]
        if found:
            journal.append(Searched(key=task.key, fix=len(journal.all(Began)), found=found))
            emit(FaultsFound(run.repair.name, [item.finding for item in found]))


def unreproduced_blocker(run: RepairRun) -> Blocker | None:
    """Return why this command's complaint leads to no repair, if it does not."""
    for item in found_in(run.repair.journal):
        finding = item.finding
        if finding.source in ("complaint", "session") and not finding.test:
            detail = "The problem could not be reproduced, so nothing was changed for it."
            if finding.state == "question":
                detail = "Only you can say what is right here, so nothing was changed for it."
            again = command(run.repair, "fix", "--problem", "TEXT", "--file", "PATH")
            step = f"If it still happens, give the exact input and what you expect: `{again}`."
            return Blocker(cause="unknown", cases=[], detail=detail, next_step=step)
    return None


def _looks(run: RepairRun, complaints: Sequence[Complaint]) -> list[Look]:
    search = run.settings.search
    looks = []
    known = {item.finding.test for item in found_in(run.repair.journal)}
    for test in marked_tests(run.repair.tip_files):
        if test not in known:
            looks.append(Look(f"test-{test}", partial(_if_failing, run, test)))
    for complaint in filter(None, [search.complaint, *complaints]):
        looks.append(Look(complaint.key, partial(_reproduce, run, complaint), complaint.user_words))
    if search.audit:
        # Once a verdict has been handed over, the same command means a new audit.
        looks.append(Look(f"audit-{len(run.repair.journal.all(Settled))}", partial(_audit, run)))
    return looks


def _if_failing(run: RepairRun, test: str) -> list[Reproduction]:
    """Where the skill has no suite, such a test is all the evidence, so one that cannot run blocks the repair."""
    tip = run.repair.tip
    trial = script_trial(run, tip, test)
    if trial is None or trial.passed:
        return []
    if trial.status == "FAIL" or tip.suite is None:
        return [reproduction_in(tip.files, test)]
    run.notes.append(f"{test} did not run. {trial.error or trial.checks[0].evidence}")
    return []


def _reproduce(run: RepairRun, complaint: Complaint) -> list[Reproduction]:
    with activity(f"Reproducing the problem in {run.repair.name}"):
        return [reproduce(run.model, SearchedTip(run), complaint, _known(run))]


def _audit(run: RepairRun) -> list[Reproduction]:
    with activity(f"Auditing {run.repair.name}"):
        found = audit(run.model, SearchedTip(run), _known(run))
    if not found:
        run.notes.append("The audit found nothing.")
    return found


def _known(run: RepairRun) -> list[Reproduction]:
    """No test is committed until every search has ended, so the branch alone does not show which names are taken."""
    return [reproduction_of(run, item) for item in found_in(run.repair.journal)]


def _stored(run: RepairRun, reproduction: Reproduction, user_words: str) -> Found:
    finding = reproduction.finding
    if not finding.test:
        return Found(finding=finding)
    repair = run.repair
    files = reproduction.files
    if reproduction.case:
        files = reproduction.added_to(repair.tip_files, repair.tip.subject)
    digest = repair.snapshots.put(files)
    return Found(finding=finding, files=digest, paths=list(reproduction.files), user_words=user_words)


def reproduction_of(run: RepairRun, item: Found) -> Reproduction:
    """Return a stored reproduction, which can then be added to any version."""
    if item.files is None:
        return Reproduction(item.finding)
    if item.finding.case:
        return Reproduction(item.finding, case=run.repair.stored_version(item.files).cases[item.finding.case])
    return Reproduction(item.finding, run.repair.snapshots.get(item.files))
