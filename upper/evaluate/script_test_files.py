"""Which of a skill's files are tests of its scripts, and what runs each."""

import json
import posixpath
import re
from typing import Literal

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


def is_script_test(path: str) -> bool:
    """Tell whether a file is a test, or only used by tests. A sample that the skill hands to the agent is neither."""
    *folders, name = path.split("/")
    if (folders and folders[0] in _NOT_THE_SKILLS) or "node_modules" in folders:
        return False
    if TEST_FOLDERS.intersection(folders):
        return True
    return any(pattern.fullmatch(name) for pattern in (*_NAMES.values(), _OTHERS))


def runner_of(path: str) -> Runner | None:
    """Return what runs this file as a test. None for a helper, an input or a file of the skill itself."""
    if not is_script_test(path) or "/fixtures/" in path:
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
