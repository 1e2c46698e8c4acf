"""Decide, without a model, whether a new script test shows a fault in the skill or is itself broken."""

import re
from dataclasses import replace

from upper.evaluate.options import TrialOptions
from upper.evaluate.script_test_files import is_script_test, script_tests_in
from upper.evaluate.script_tests import run_script_tests
from upper.evaluate.subject import Subject
from upper.findings.reproduction import Unsound
from upper.results.trial import Check
from upper.skill.snapshot import File, Snapshot
from upper.system.prompts import quote
from upper.system.text import clip

TEST_SECONDS = 120
_FAILURE_CHARACTERS = 6000
_FRAME = re.compile(r'^ *File "([^"]+)", line \d+|^(\S+\.py):\d+: in ')
_RAISED = re.compile(r"^(?:E +)?(assert |Failed\b|[\w.]*(?:Error|Exception|Exit|Expired)\b)")
_ASSERTIONS = ("assert ", "Failed", "AssertionError")
_SLIP_IN_NODE = re.compile(r"name: '(ReferenceError|TypeError|SyntaxError)'.*?stack: \|-\s*([^\n]*)", re.DOTALL)
_MISSING = re.compile(
    r"No module named '([\w-]+)|([\w.-]+): (?:command )?not found|Cannot find (?:module|package) '([\w@][^']*)'"
)
_OFFLINE = re.compile(r"Network is unreachable|failure in name resolution|Could not resolve host|EAI_AGAIN")
_VARYING = re.compile(r"/\S*(?:tmp|upper-)\S*|\btmp\w{6,}|0x[0-9a-f]+|\d+\.\d+")


def show_failure(subject: Subject, options: TrialOptions, test: str, suspect: str | None, user_words: str = "") -> str:
    """Return what the test prints as it fails. Raises Unsound unless that failure is the skill's.

    `suspect` is the file that is said to be at fault. Without one, any file of the skill may be.
    """
    failed = _failing_checks(subject, options, test)
    if not failed:
        raise Unsound("The test passes on the skill as it is, so it shows no fault.")
    failure = describe_failure(failed)
    try:
        for check in failed:
            _require_no_slip(check.evidence, subject.installed)
            _require_no_missing_tool(check.evidence, subject.installed, user_words)
        again = _failing_checks(subject, options, test)
        if [check.id for check in again] != [check.id for check in failed]:
            raise Unsound("The test gave another result when it was run again. Take out what varies.")
        _require_a_look_at_the_skill(subject, options, test, suspect, failure)
    except Unsound as error:
        raise Unsound(f"{error}\n{quote(failure, 'output')}") from error
    return failure


def describe_failure(failed: list[Check]) -> str:
    """The runner's own verdict on the file is left out where single tests explain it."""
    telling = [check for check in failed if check.text.startswith("the test ")] or failed
    each = max(_FAILURE_CHARACTERS // max(len(telling), 1), 600)
    return "\n\n".join(f"FAILED: the check that {check.text}\n{clip(check.evidence, each)}" for check in telling[:10])


def _failing_checks(subject: Subject, options: TrialOptions, test: str) -> list[Check]:
    trial = run_script_tests(subject, options, [test], TEST_SECONDS)
    if trial is None or trial.status == "SKIP":
        raise Unsound("No test in the file ran: it has none, or all were skipped.")
    if trial.status == "ERROR":
        raise Unsound(f"The test could not run: {trial.error}")
    for check in trial.failed_checks:
        if check.evidence.startswith("It timed out"):
            raise Unsound(f"The test did not end in {TEST_SECONDS} s. Give a command that hangs a short timeout.")
    return trial.failed_checks


def _require_no_slip(trace: str, files: Snapshot) -> None:
    """A test may fail by an assertion, or by an exception that the skill's own code raises."""
    raised_in = ""
    for line in trace.split("\n"):
        frame = _FRAME.match(line)
        if frame and (frame[1] or frame[2]).removeprefix("./") in files:
            raised_in = (frame[1] or frame[2]).removeprefix("./")
        raised = _RAISED.match(line)
        if raised and raised_in:
            # The first of a chain of exceptions may have been caught and turned into a failure.
            asserted = raised[1] in _ASSERTIONS or re.search(r"^(?:E +)?(?:AssertionError|Failed)\b", trace, re.M)
            if is_script_test(raised_in, files) and not asserted:
                raise Unsound(f"The test's own code raised {raised[1]}. It must fail by an assertion.")
            return
    slip = _SLIP_IN_NODE.search(trace)
    if slip and any(path in slip[2] for path in script_tests_in(files)):
        raise Unsound(f"The test's own code raised {slip[1]}. It must fail by an assertion.")
    for path in script_tests_in(files):
        if re.search(rf"{re.escape(path)}: line \d+: (?:syntax error|\w+: unbound variable)", trace):
            raise Unsound("The test's own shell code is broken.")


def _require_no_missing_tool(trace: str, files: Snapshot, user_words: str) -> None:
    if _OFFLINE.search(trace):
        raise Unsound("The test fails because it has no network. Put a stand-in in place of the service.")
    own_names = set()
    for path in files:
        for part in path.split("/"):
            own_names |= {part, part.rpartition(".")[0]}
    for found in _MISSING.finditer(trace):
        name = found[1] or found[2] or found[3]
        if name not in own_names and found[0] not in user_words and not name.isdigit():
            raise Unsound(f"The test fails because this machine lacks `{name}`, which is no fault of the skill.")


def _require_a_look_at_the_skill(
    subject: Subject, options: TrialOptions, test: str, suspect: str | None, failure: str
) -> None:
    """A test with a wrong path, or with its own copy of a documented command, fails just the same on a blank file."""
    files = subject.installed
    paths = [suspect] if suspect else [path for path in files if not is_script_test(path, files)]
    blanked = replace(subject, files=subject.files.changed(dict.fromkeys(paths, File(b"\n", executable=True))))
    try:
        failed = _failing_checks(blanked, options, test)
    except Unsound:
        return
    if failed and _VARYING.sub("", describe_failure(failed)) == _VARYING.sub("", failure):
        what = suspect or "every file of the skill"
        raise Unsound(
            f"The test fails in just the same way when {what} is blank, so it does not look at it. Check the test's "
            "paths, take a documented command from the document, and put what the skill printed in the failure message."
        )
