"""Tell a failing test that a patch switched off from one that rightly went with the thing that it tested."""

import re
from collections.abc import Iterable, Sequence

from upper.evaluate.script_test_files import runner_of
from upper.results.trial import Check
from upper.skill.snapshot import Snapshot

_WORD = re.compile(r"[^\W_]+")
_SETTINGS = (".toml", ".ini", ".cfg")
_TEST = re.compile(r"the test (.*?)::(.*) passes", re.DOTALL)


def wrongly_vanished(before: Sequence[Check], after: Sequence[Check], old: Snapshot, new: Snapshot) -> list[str]:
    """Return the tests that failed before the patch and no longer run.

    A file that makes one test for each command in SKILL.md rightly loses the test of a command that is removed.
    """
    known, now = {check.id for check in before}, {check.id for check in after}
    real_tests = [check for check in after if not _stands_for_a_file(check)]
    # A file that could not be imported is one failing test, which gives way to its real ones.
    if any(check.id not in known for check in real_tests):
        return []
    gone = [check.text for check in before if check.passed is False and check.id not in now]
    if any(path.endswith(_SETTINGS) for path in old.changes_to(new)):
        return gone
    still_run = [check.text for check in real_tests]
    return [
        text for text in gone if not (_lost_a_parameter(text, still_run) or _lost_its_item(text, still_run, old, new))
    ]


def _stands_for_a_file(check: Check) -> bool:
    """Node reports a file that ran no test, even one that exited early, as a test that passes."""
    test = _TEST.fullmatch(check.text)
    return bool(check.passed and test and " " not in test[2] and runner_of(test[2]) == "node")


def _lost_a_parameter(text: str, still_run: Sequence[str]) -> bool:
    """pytest puts the parameter in brackets after the test's name."""
    function = re.match(r".*?::test\w*\[", text)
    return function is not None and any(other.startswith(function[0]) for other in still_run)


def _lost_its_item(text: str, still_run: Sequence[str], old: Snapshot, new: Snapshot) -> bool:
    """Tell whether a test took its name, as it ran, from something that the patch removes."""
    test = _TEST.fullmatch(text)
    if test is None:
        return False
    source, name = test[1], test[2]
    all_code = _text_of(old, filter(runner_of, old))
    if name in all_code:
        return False
    changed = list(old.changes_to(new))
    only_documents = all(path.endswith(".md") for path in changed)
    if not only_documents and not any(other.startswith(f"the test {source}::") for other in still_run):
        return False
    filled_in = set(_WORD.findall(name)).difference(_WORD.findall(old.text(source) or all_code))
    if filled_in and all(word.isdigit() for word in filled_in):
        return only_documents  # A number does not say which item it was.
    words_before, words_now = (_words_of(files, changed) for files in (old, new))
    return any(words_now.count(word) < words_before.count(word) for word in filled_in)


def _words_of(files: Snapshot, paths: Sequence[str]) -> list[str]:
    """Return the words in these files and in their names."""
    present = [path for path in paths if path in files]
    return _WORD.findall(" ".join([*present, _text_of(files, present)]))


def _text_of(files: Snapshot, paths: Iterable[str]) -> str:
    return "\n".join(files.text(path) or "" for path in paths)
