"""How a repair's findings stand, from its journal and the results of their tests."""

from dataclasses import replace

from upper.evaluate.request import TrialRequest
from upper.evaluate.script_test_files import runner_of
from upper.evaluate.script_tests import run_script_tests
from upper.findings.complaint import Complaint
from upper.repair.gate.gain import FIRST_LEVEL
from upper.repair.guards import GuardSettings
from upper.repair.journal import Began, Found, Journal, Searched
from upper.repair.run import RepairRun
from upper.repair.unsearched import unsearched_patches
from upper.repair.version import Version
from upper.results.exact import p_value
from upper.results.finding import Finding
from upper.results.trial import Trial, check_id

Draw = tuple[TrialRequest, str]
_RUNS_THAT_CAN_PROVE = 5


def found_in(journal: Journal) -> list[Found]:
    """Return every finding of the repair. A complaint that could not be reproduced lasts until the next `fix`."""
    latest = {record.key: record for record in journal.all(Searched)}
    this_fix = len(journal.all(Began))
    found = []
    for record in latest.values():
        for item in record.found:
            if item.finding.test or item.finding.source == "audit" or record.fix == this_fix:
                found.append(item)
    return found


def with_script_tests(journal: Journal) -> list[Found]:
    return [item for item in found_in(journal) if item.finding.test and not item.finding.case]


def script_trial(run: RepairRun, version: Version, test: str | None = None) -> Trial | None:
    """Run one test file of a version, or all of them, at most once in a command."""
    key = _key(version, test)
    if key not in run.script_trials:
        trial = run_script_tests(
            version.subject, run.repair.options, [test] if test else None, memory=run.script_memory
        )
        run.script_trials[key] = trial
        if trial and test:
            run.repair.trials.put(*key, trial)
    return run.script_trials[key]


def passes(run: RepairRun, version: Version, test: str) -> bool:
    return _is_a_clean_pass(script_trial(run, version, test))


def retest_findings(run: RepairRun) -> None:
    """Run each finding's test on the last version, so that what `findings_of` says is about that version."""
    tip = run.repair.tip
    for item in with_script_tests(run.repair.journal):
        if item.finding.test in tip.files:
            script_trial(run, tip, item.finding.test)


def findings_of(run: RepairRun) -> list[Finding]:
    """Return the findings with their present state. This runs nothing."""
    return [_as_it_stands(run, item) for item in found_in(run.repair.journal)]


def finding_for(run: RepairRun, complaint: Complaint) -> Finding | None:
    """Return what became of a complaint, if it has been looked into."""
    for record in reversed(run.repair.journal.all(Searched)):
        if record.key == complaint.key:
            return _as_it_stands(run, record.found[0])
    return None


def open_findings(run: RepairRun) -> list[str]:
    """Return the case or the test file of each finding that is reproduced and not fixed."""
    return [str(finding.case or finding.test) for finding in findings_of(run) if finding.state == "reproduced"]


def with_reproductions(settings: GuardSettings, journal: Journal, user_words: str) -> GuardSettings:
    """Tell the guards which tests no patch may change, and what the user has said."""
    paths: set[str] = set()
    cases = set()
    words = [user_words]
    for item in found_in(journal):
        if item.finding.test:
            paths.update(item.paths)
            words.append(item.user_words)
        if item.finding.case:
            cases.add(item.finding.case)
    said = "\n".join(dict.fromkeys(filter(None, words)))
    return replace(settings, frozen_paths=frozenset(paths), frozen_cases=frozenset(cases), user_words=said)


def changed_test_files(old: Version, new: Version) -> list[str]:
    return [path for path, file in old.files.changes_to(new.files).items() if file and runner_of(path)]


def comparison_for(run: RepairRun, item: Found) -> tuple[list[Draw], list[Draw]]:
    """Return runs of a finding's case on the version that reproduced it, and on the last. None if those are alike.

    They are named after both versions, so that earlier trials, of an agent that may have changed, have no part in it.
    """
    tip = run.repair.tip
    if item.files is None or item.finding.case not in tip.cases:
        return [], []
    then = run.repair.stored_version(item.files)
    old, new = then.subject.installed.digest, tip.subject.installed.digest
    if old == new:
        return [], []
    steps = [f"mended-{old[:8]}-{new[:8]}-{number}" for number in range(_RUNS_THAT_CAN_PROVE)]
    case = tip.cases[item.finding.case]
    before = [(request, step) for request in then.plan_for([case]).values() for step in steps]
    now = [(request, step) for request in tip.plan_for([case]).values() for step in steps]
    return before, now


def _as_it_stands(run: RepairRun, item: Found) -> Finding:
    if item.finding.test and _is_fixed(run, item):
        return item.finding.model_copy(update={"state": "fixed"})
    return item.finding


def _is_fixed(run: RepairRun, item: Found) -> bool:
    finding, tip = item.finding, run.repair.tip
    if tip.plan_error:
        return False
    if finding.case is None:
        if any(finding.test in patch.about for patch in unsearched_patches(run.repair.journal)):
            return False
        fingerprint, step = _key(tip, finding.test)
        return _is_a_clean_pass(run.repair.trials.trials(fingerprint).get(step))
    histories = [case for case in run.cases() if case.case_id == finding.case]
    if not histories or not all(case.meets_target for case in histories):
        return False
    # A case that merely stopped failing was not mended.
    for attempt in run.repair.journal.attempts:
        if attempt.commit and not attempt.undone and attempt.reason == "gain" and finding.case in attempt.cases:
            return True
    before, now = (_stored_passes(run, draws) for draws in comparison_for(run, item))
    return bool(before and now) and p_value([(now, before)]) <= FIRST_LEVEL


def _stored_passes(run: RepairRun, draws: list[Draw]) -> list[int]:
    trials = [run.repair.trials.trials(request.fingerprint).get(step) for request, step in draws]
    return [int(trial.passed) for trial in trials if trial and trial.measured]


def _is_a_clean_pass(trial: Trial | None) -> bool:
    """Some of a file's tests may be skipped on this machine, but not all of them."""
    if trial is None or not trial.passed:
        return False
    single_tests = trial.checks[:-1]
    return not single_tests or any(check.passed for check in single_tests)


def _key(version: Version, test: str | None) -> tuple[str, str]:
    return f"script-{version.subject.installed.digest}", check_id(test or "")
