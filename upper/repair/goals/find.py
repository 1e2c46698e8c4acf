"""Reproduce the user's complaint, audit the skill, and take up the failing tests that `add-evals` left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from upper.evaluate.script_test_files import marked_tests
from upper.findings.audit import audit
from upper.findings.audit_progress import ProgressFile
from upper.findings.case_check import CaseDidNotRun
from upper.findings.complaint import Complaint
from upper.findings.header import reproduction_in
from upper.findings.reproduce import reproduce
from upper.findings.reproduction import Reproduction
from upper.repair.blockers import environment_blocker
from upper.repair.commands import command, fix_again
from upper.repair.findings import found_in, script_trial
from upper.repair.journal import Began, Found, Searched, Settled, Synced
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


@dataclass(frozen=True)
class Audit:
    key: str
    folder: str
    """The digest of the user's folder. Once they have changed it, the audit is due again."""


class FindFaults:
    """Only records what it finds. `MendFindings` commits each test, and then its patch."""

    def __init__(self, complaints: Sequence[Complaint] = ()) -> None:
        """`complaints` are taken on besides what the settings ask for."""
        self._complaints = complaints
        self._done: set[str] = set()

    def next_task(self, run: RepairRun) -> Look | Audit | None:
        journal = run.repair.journal
        finished = set(self._done)
        for record in journal.searches:
            if any(item.finding.test for item in record.found):
                finished.add(record.key)
        for look in _looks(run, self._complaints):
            if look.key not in finished:
                return look
        # Once a verdict has been handed over, the same command means a new audit.
        key = f"audit-{len(journal.all(Settled))}"
        if run.settings.search.audit and key not in self._done:
            return Audit(key, journal.all(Synced)[-1].folder)
        return None

    def propose(self, run: RepairRun, task: Look | Audit) -> None:
        self._done.add(task.key)
        if isinstance(task, Audit):
            _audit_once(run, task)
        else:
            _look(run, task)


def _look(run: RepairRun, task: Look) -> None:
    journal = run.repair.journal
    fix = len(journal.all(Began))
    try:
        found = [_stored(run, reproduction, task.user_words) for reproduction in task.find()]
    except CaseDidNotRun as error:
        # The case is in no suite, so the blocker names none.
        blocker = environment_blocker(run.repair, error.trials, fix_again(run)).model_copy(update={"cases": []})
        journal.append(Searched(key=task.key, fix=fix, found=[], blocker=blocker))
        return
    if found:
        journal.append(Searched(key=task.key, fix=fix, found=found))
        emit(FaultsFound(run.repair.name, [item.finding for item in found]))


def unreproduced_blocker(run: RepairRun) -> Blocker | None:
    """Return why this command's complaint leads to no repair, if it does not."""
    journal = run.repair.journal
    for record in journal.all(Searched):
        if record.blocker and record.fix == len(journal.all(Began)):
            return record.blocker
    for item in found_in(journal):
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


def _audit_once(run: RepairRun, task: Audit) -> None:
    """Audit the skill, unless the journal holds an audit of this state of the user's folder."""
    journal = run.repair.journal
    records = [record for record in journal.all(Searched) if record.key == task.key]
    if not records or records[-1].folder != task.folder:
        records.append(_audit(run, task, records[-1].found if records else []))
    if not any(record.found for record in records if record.folder == task.folder):
        run.notes.append("The audit found nothing.")


def _audit(run: RepairRun, task: Audit, earlier: Sequence[Found]) -> Searched:
    """Run an audit and record it in place of the `earlier` one, whose tests stay and whose doubts are out of date."""
    repair = run.repair
    tested = [item for item in earlier if item.finding.test]
    doubts = [item.finding for item in earlier if not item.finding.test]
    known = [item for item in _known(run) if item.finding not in doubts]
    progress = ProgressFile(repair.location.root, repair.options.state_dir)
    with activity(f"Auditing {repair.name}"):
        found = [_stored(run, item, "") for item in audit(run.model, SearchedTip(run), progress, known)]
    record = Searched(key=task.key, fix=len(repair.journal.all(Began)), found=[*tested, *found], folder=task.folder)
    repair.journal.append(record)
    progress.delete()
    if found:
        emit(FaultsFound(repair.name, [item.finding for item in found]))
    return record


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
