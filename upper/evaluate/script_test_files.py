"""Which of a skill's files are tests of its scripts, and what runs each."""

import json
import posixpath
import re
from typing import Literal

from upper.evaluate.script_test_source import holds_python_tests
from upper.skill.snapshot import Snapshot

Runner = Literal["python", "node", "bats", "shell"]
Mark = Literal["generated", "confined"]
TEST_FOLDERS = frozenset({"tests", "test", "__tests__"})

_NAMES: dict[Runner, re.Pattern[str]] = {
    "python": re.compile(r"test_.*\.py|.*_test\.py"),
    "node": re.compile(r".*[._-](?:test|spec)\.[cm]?js|test[._-].*\.[cm]?js"),
    "bats": re.compile(r".*\.bats"),
    "shell": re.compile(r"test[_-].*\.sh|.*[._-]test\.sh"),
}
_OTHERS = re.compile(r"conftest\.py|pytest\.ini|.*\.(?:test|spec)\.[cm]?tsx?")
_NOT_THE_SKILLS = {"evals", "node_modules", "assets", "templates", "examples", "references", "fixtures"}
_MARK = re.compile(r"\A(?:.*\n){0,2}?(?:#|//) upper: (generated|confined): true$", re.MULTILINE)


def is_script_test(path: str, files: Snapshot) -> bool:
    """Tell whether one of `files` is a test, or only used by tests.

    Outside the test folders a Python file must hold tests, since a script may be called ab_test.py.
    """
    if not is_test_path(path):
        return False
    *folders, name = path.split("/")
    if TEST_FOLDERS.intersection(folders) or not _NAMES["python"].fullmatch(name):
        return True
    text = files.text(path)
    return text is None or mark_of(text) is not None or holds_python_tests(text)


def script_tests_in(files: Snapshot) -> list[str]:
    return [path for path in files if is_script_test(path, files)]


def changed_script_tests(old: Snapshot, new: Snapshot) -> list[str]:
    return [path for path in old.changes_to(new) if is_test_in_patch(path, old, new)]


def is_test_in_patch(path: str, old: Snapshot, new: Snapshot) -> bool:
    """Tell whether a file is a test. One that was there stays what it was: no patch can make a script a test."""
    return is_script_test(path, old if path in old else new)


def is_test_path(path: str) -> bool:
    """Tell whether a file's place or name is that of a test. A sample that the skill hands to the agent is none."""
    *folders, name = path.split("/")
    if (folders and folders[0] in _NOT_THE_SKILLS) or "node_modules" in folders:
        return False
    if TEST_FOLDERS.intersection(folders):
        return True
    return any(pattern.fullmatch(name) for pattern in (*_NAMES.values(), _OTHERS))


def runner_of(path: str) -> Runner | None:
    """Return what runs a test of this name. None for a helper, an input or a file of the skill itself."""
    if not is_test_path(path) or "/fixtures/" in path:
        return None
    for runner, pattern in _NAMES.items():
        if pattern.fullmatch(posixpath.basename(path)):
            return runner
    return None


def npm_test_command(files: Snapshot) -> str | None:
    try:
        command = json.loads(files.text("package.json") or "{}")["scripts"]["test"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    if not isinstance(command, str) or "no test specified" in command:
        return None
    return command


def mark_of(text: str) -> Mark | None:
    """Return the mark of a test that upper wrote.

    Both kinds run in the sandbox. Where there is none, a `generated` test still runs, and a `confined` one does not.
    """
    found = _MARK.match(text)
    if found is None:
        return None
    return "confined" if found[1] == "confined" else "generated"


def with_mark(path: str, text: str, mark: Mark) -> str:
    """Return a test's text with the mark as its first comment, in place of any that it had."""
    comment = "//" if runner_of(path) == "node" else "#"
    lines = []
    for line in text.rstrip().split("\n"):
        if not line.startswith(f"{comment} upper: "):
            lines.append(line)
    after_shebang = 1 if text.startswith("#!") else 0
    lines.insert(after_shebang, f"{comment} upper: {mark}: true")
    return "\n".join(lines) + "\n"


def marked_tests(files: Snapshot) -> list[str]:
    return [path for path in files if runner_of(path) and mark_of(files.text(path) or "")]
