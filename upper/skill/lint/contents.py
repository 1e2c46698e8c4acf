"""Rules for every file: its syntax, its secrets and, for a script, what it does."""

import re
from collections.abc import Iterator
from contextlib import suppress

from upper.skill.credentials import find_credentials
from upper.skill.lint.code import Script
from upper.skill.lint.other_code import read_javascript, read_shell
from upper.skill.lint.python_code import read_python
from upper.skill.lint.rules import Finding, finding
from upper.skill.lint.target import Target, is_run, is_test
from upper.skill.syntax import line_end_problem, syntax_problem
from upper.system.errors import UpperError
from upper.system.git import Git

_READERS = (
    ((".py",), re.compile(r"#!.*\b(?:python|uv run)"), read_python),
    ((".sh", ".bash"), re.compile(r"#!.*\b(?:ba|z|da)?sh\b"), read_shell),
    ((".js", ".mjs", ".cjs", ".ts"), re.compile(r"#!.*\bnode\b"), read_javascript),
)
_ALLOWS_COMMENTS = re.compile(r"[tj]sconfig[\w.]*\.json$|\.vscode/|devcontainer\.json$|\.eslintrc")
# Tests make up passwords all the time, so there only a key in a provider's own format counts.
_MADE_UP_IN_TESTS = ("password or key", "password in a URL", "authorization header", "API key")


def read_scripts(target: Target) -> Iterator[Script]:
    """Those that the skill runs. Its tests and samples get no advice."""
    for path, text in target.texts.items():
        for endings, shebang, read in _READERS:
            if path.endswith(endings) or shebang.match(text):
                if is_run(path) and not is_test(path) and (script := read(path, text)):
                    yield script
                break


def check_syntax(target: Target) -> Iterator[Finding]:
    for path in target.texts:
        if not is_run(path) or _ALLOWS_COMMENTS.search(path):
            continue
        if problem := syntax_problem(path, target.files[path]):
            yield finding("syntax_error", path, problem.line, problem.message)
        elif problem := line_end_problem(path, target.files[path]):
            yield finding("script_line_ends", path, problem.line, problem.message)


def check_secrets(target: Target) -> Iterator[Finding]:
    for path, text in target.texts.items():
        found = [
            (line, kind) for line, kind in find_credentials(text) if not (is_test(path) and kind in _MADE_UP_IN_TESTS)
        ]
        if found and not _is_private(target, path):
            yield from (finding("secret", path, line, f"a credential is written here ({kind})") for line, kind in found)


def _is_private(target: Target, path: str) -> bool:
    """A `.env` that Git ignores is where a secret belongs."""
    with suppress(UpperError):
        return target.home.is_dir() and Git(target.home).maybe("check-ignore", "--quiet", "--", path) is not None
    return False
