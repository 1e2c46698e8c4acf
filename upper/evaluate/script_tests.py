"""Run the tests that a skill ships for its own scripts."""

from collections.abc import Sequence
from pathlib import Path

from upper.evaluate.confinement import without_keys
from upper.evaluate.faults import Deadline, TrialFault
from upper.evaluate.grading.text_checks import check
from upper.evaluate.masking import masked
from upper.evaluate.options import TrialOptions
from upper.evaluate.script_test_files import is_script_test, mark_of, marked_tests, npm_test_command, runner_of
from upper.evaluate.script_test_runners import Runners
from upper.evaluate.subject import Subject
from upper.results.trial import Assertion, Check, Trial, check_id
from upper.skill.snapshot import Snapshot
from upper.system.files import inside, scratch_dir
from upper.system.sandbox import NO_SANDBOX, can_confine

CASE_ID = "script-tests"
TIMEOUT_SECONDS = 600
Memory = dict[tuple[str, str], list[Check]]
"""The results of upper's own tests by version and file, for a caller that would run them again and again."""


def run_script_tests(
    subject: Subject,
    options: TrialOptions,
    only: Sequence[str] | None = None,
    seconds: float = TIMEOUT_SECONDS,
    memory: Memory | None = None,
) -> Trial | None:
    """Run the tests, or `only` those files, on a copy and without the user's credentials. None if there are none."""
    files = subject.installed
    trial = Trial(case_id=CASE_ID, title="The skill's own script tests", status="ERROR", engine=CASE_ID, attempts=0)
    trial.fingerprint = check_id(repr([files.digest, *(other.digest for other in subject.needed.values())]))
    deadline = Deadline(seconds)
    try:
        checks = _run_authors_tests(subject, options, only, deadline)
        checks += _run_uppers_tests(subject, options, only, deadline, {} if memory is None else memory)
    except TrialFault as error:
        trial.fault, trial.error = error.fault, str(error)
        return masked(trial)
    if not checks:
        return None
    graded = [item for item in checks if item.passed is not None]
    trial.checks, trial.began_work, trial.duration_ms = checks, True, deadline.elapsed_ms
    trial.assertions = [Assertion(text=item.text, passed=bool(item.passed), evidence=item.evidence) for item in graded]
    trial.status = "SKIP" if not graded else "FAIL" if trial.failed_checks else "PASS"
    return masked(trial)


def _run_authors_tests(
    subject: Subject, options: TrialOptions, only: Sequence[str] | None, deadline: Deadline
) -> list[Check]:
    marked = marked_tests(subject.installed)
    paths = []
    for path in subject.installed if only is None else only:
        if runner_of(path) and is_script_test(path, subject.installed) and path not in marked:
            paths.append(path)
    npm = npm_test_command(subject.installed) is not None
    if only is not None:
        npm = npm and any(runner_of(path) == "node" for path in paths)
    if not paths and not npm:
        return []
    # A runner that finds its own files, such as `npm test`, must not start a confined test outside the sandbox.
    files = subject.files.select(lambda path: path not in marked)
    return _run_in_a_copy(subject, files, paths, deadline, options, confined=options.confined, npm=npm)


def _run_uppers_tests(
    subject: Subject, options: TrialOptions, only: Sequence[str] | None, deadline: Deadline, memory: Memory
) -> list[Check]:
    checks = []
    for path in marked_tests(subject.installed):
        if only is not None and path not in only:
            continue
        needs_sandbox = mark_of(subject.installed.text(path) or "") == "confined" and not options.unconfined
        if needs_sandbox and not can_confine():
            checks.append(check(f"{path} passes", None, f"An audit wrote it, and {NO_SANDBOX}. --unconfined runs it."))
            continue
        key = (subject.installed.digest, path)
        if key not in memory:
            memory[key] = _run_in_a_copy(subject, subject.files, [path], deadline, options, confined=True)
        checks += memory[key]
    return checks


def _run_in_a_copy(
    subject: Subject,
    files: Snapshot,
    paths: Sequence[str],
    deadline: Deadline,
    options: TrialOptions,
    *,
    confined: bool,
    npm: bool = False,
) -> list[Check]:
    def write(skill: Snapshot, folder: Path) -> None:
        (without_keys(skill) if confined else skill).write(folder)

    with scratch_dir() as scratch:
        root = scratch / subject.home.name
        write(files, root)
        for name, other in subject.needed.items():
            if inside(scratch, name):
                write(other, scratch / name)
        trusted = not options.confined and all(mark_of(files.text(path) or "") != "confined" for path in paths)
        checks = Runners(subject, root, deadline, options.sandbox, confined, trusted).run(paths, npm=npm)
    for item in checks:
        item.evidence = item.evidence.replace(f"{root}/", "")
    return checks
