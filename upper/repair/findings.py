"""How a repair's findings stand, from its journal and the results of their tests."""

from dataclasses import replace

from upper.evaluate.script_test_files import changed_script_tests, runner_of
from upper.evaluate.script_tests import run_script_tests
from upper.findings.complaint import Complaint
from upper.repair.finding_comparison import draw_comparison, stored_comparison
from upper.repair.guards import GuardSettings
from upper.repair.journal import Began, Found, Journal
from upper.repair.run import RepairRun
from upper.repair.unsearched import unsearched_patches
from upper.repair.version import Version
from upper.results.finding import Finding
from upper.results.trial import Trial, check_id


def found_in(journal: Journal) -> list[Found]:
    """Return every finding of the repair. A complaint that could not be reproduced lasts until the next `fix`."""
    this_fix = len(journal.all(Began))
    found = []
    for record in journal.searches:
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


def compare_cases_that_pass_now(run: RepairRun) -> None:
    """Try to prove each finding whose case was mended by a patch for other cases, or by the user's own edit."""
    if unsearched_patches(run.repair.journal):
        return
    for item in found_in(run.repair.journal):
        if item.finding.case and meets_target(run, item.finding) and not _is_proven(run, item):
            draw_comparison(run, item)


def findings_of(run: RepairRun) -> list[Finding]:
    """Return the findings with their present state. This runs nothing."""
    return [as_it_stands(run, item) for item in found_in(run.repair.journal)]


def finding_for(run: RepairRun, complaint: Complaint) -> Finding | None:
    """Return what became of a complaint, if it has been looked into."""
    for record in run.repair.journal.searches:
        if record.key == complaint.key:
            return as_it_stands(run, record.found[0]) if record.found else None
    return None


def open_findings(run: RepairRun) -> list[str]:
    """Return the case or the test file of each finding that is reproduced and not fixed."""
    return [str(finding.case or finding.test) for finding in findings_of(run) if finding.state == "reproduced"]


def failing_findings(run: RepairRun) -> list[str]:
    """Return the case or the test file of each open finding, except those that pass now."""
    return [str(finding.case or finding.test) for finding in findings_of(run) if finding.still_fails]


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
    return [path for path in changed_script_tests(old.files, new.files) if path in new.files and runner_of(path)]


def as_it_stands(run: RepairRun, item: Found) -> Finding:
    """Return a finding with its state on the last version. This runs nothing."""
    finding = item.finding
    if not finding.test or not meets_target(run, finding):
        return finding
    if _is_proven(run, item):
        return finding.model_copy(update={"state": "fixed"})
    fails_at_times = finding.case and any(case.failure for case in run.cases() if case.case_id == finding.case)
    return finding.model_copy(update={"passes_now": not fails_at_times})


def meets_target(run: RepairRun, finding: Finding) -> bool:
    """Tell whether a finding's test is known to pass on the last version, a case as often as the target asks."""
    tip = run.repair.tip
    if tip.plan_error:
        return False
    if finding.case is None:
        fingerprint, step = _key(tip, finding.test)
        return _is_a_clean_pass(run.repair.trials.trials(fingerprint).get(step))
    histories = [case for case in run.cases() if case.case_id == finding.case]
    return bool(histories) and all(case.meets_target for case in histories)


def _is_proven(run: RepairRun, item: Found) -> bool:
    """Tell whether a test that passes is shown to be mended, by a change that does no harm."""
    journal, name = run.repair.journal, item.finding.case or item.finding.test
    unsearched = {patch.number for patch in unsearched_patches(journal)}
    for attempt in reversed(journal.attempts):
        if attempt.commit and not attempt.undone and attempt.reason == "gain" and name in attempt.cases:
            return attempt.number not in unsearched
    if unsearched:
        return False  # A patch for another finding may be what mends it.
    if item.finding.case is None:
        return True
    # A case that merely stopped failing was not mended.
    comparison = stored_comparison(run, item)
    return comparison is not None and comparison.verdict == "accepted"


def _is_a_clean_pass(trial: Trial | None) -> bool:
    """Some of a file's tests may be skipped on this machine, but not all of them."""
    if trial is None or not trial.passed:
        return False
    single_tests = trial.checks[:-1]
    return not single_tests or any(check.passed for check in single_tests)


def _key(version: Version, test: str | None) -> tuple[str, str]:
    return f"script-{version.subject.installed.digest}", check_id(test or "")
