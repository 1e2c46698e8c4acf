"""Decide from the journal and the trials whether a repair has met its target, and what still blocks it."""

from upper.repair.findings import failing_findings, open_findings
from upper.repair.history import CaseHistory
from upper.repair.journal import Stuck
from upper.repair.run import RepairRun
from upper.repair.unproven import unproven_blockers
from upper.results.repair import Blocker


def target_is_met(run: RepairRun) -> bool:
    """Whether every case ran on the last version, each failure was followed up, and no check is under the target."""
    cases = [case for case in run.cases() if not case.skipped]
    if open_findings(run):
        return False
    if run.repair.tip.suite is None:
        return True  # With no suite, the findings' tests are all that there is to pass.
    return bool(cases) and all(case.meets_target for case in cases)


def standing_blockers(run: RepairRun) -> list[Blocker]:
    """Return the blockers since the last `fix` began, less the cases that have met the target since.

    What passes without proof blocks the repair too, unless all of it is blocked already.
    """
    unmet = {case.case_id for case in run.cases() if not case.meets_target}
    unmet.update(failing_findings(run))
    waiting = {attempt.diff for attempt, _ in run.repair.journal.waiting}
    blockers = []
    for record in run.repair.journal.stuck:
        blocker = record.blocker
        cases = [case for case in blocker.cases if case in unmet]
        if _blocks_the_whole(run, record):
            blockers.append(blocker)
        elif record.lapses and cases and (not blocker.diff or blocker.diff in waiting):
            blockers.append(blocker.model_copy(update={"cases": cases}))
    return blockers if is_wholly_blocked(run) else [*blockers, *unproven_blockers(run)]


def is_wholly_blocked(run: RepairRun) -> bool:
    """Whether a standing blocker is about the whole repair. Any further commit would lift it."""
    return any(_blocks_the_whole(run, record) for record in run.repair.journal.stuck)


def _blocks_the_whole(run: RepairRun, record: Stuck) -> bool:
    """Whether this is a blocker of the whole repair that still holds, as it does for one version."""
    return not record.lapses and record.files == run.repair.tip_files.digest


def last_known_cases(run: RepairRun) -> list[CaseHistory]:
    """Return each case on the last version. A blocked one that was not run there is as it was when it was blocked."""
    cases = {case.key: case for case in run.cases()}
    for record in run.repair.journal.stuck:
        if not record.lapses:
            continue
        for then in run.history.of(run.repair.stored_version(record.files).plan):
            now = cases.get(then.key)
            if now and not now.own and then.case_id in record.blocker.cases and not then.meets_target:
                cases[then.key] = then
    return list(cases.values())
