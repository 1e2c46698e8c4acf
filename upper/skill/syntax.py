"""Whether a script or data file parses. Nothing in it is run."""

import json
import os
import re
import shutil
import tomllib
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath

from upper.skill.snapshot import File
from upper.system.errors import Problem
from upper.system.files import scratch_dir
from upper.system.process import run_process
from upper.system.text import decode_output

Fault = tuple[str, int | None]
_TIMEOUT_SECONDS = 20
_SUFFIXES = {
    ".py": "Python",
    ".sh": "shell",
    ".bash": "shell",
    ".js": "JavaScript",
    ".mjs": "JavaScript",
    ".cjs": "JavaScript",
    ".json": "JSON",
    ".yaml": "YAML",
    ".yml": "YAML",
    ".toml": "TOML",
}
_CAUSED_BY_NEW_GRAMMAR = (
    "f-string",
    "invalid syntax",
    "expected '('",
    "expected ':'",
    "unterminated string",
    "multiple",
)
_PYTHON_2_HANDLER = re.compile(r"except [\w.]+, *[a-z]\w*:")
_WORKFLOW = re.compile(r"^export (?=const meta\b)", re.MULTILINE)
_INTERPRETERS = {"python": "Python", "uv": "Python", "bash": "shell", "sh": "shell", "node": "JavaScript"}


def syntax_problem(path: str, file: File) -> Problem | None:
    """None also for a language that is not known, or whose interpreter is not installed."""
    text = file.text
    if text is None or (language := language_of(path, text)) is None:
        return None
    try:
        fault = _PARSERS[language](text)
    except (RecursionError, MemoryError):
        fault = "it is nested too deeply", None
    return Problem("error", f"not valid {language}: {fault[0]}", path, fault[1]) if fault else None


def line_end_problem(path: str, file: File) -> Problem | None:
    """For a script that parses with plain newlines.

    Apart from `syntax_problem`, which must still tell a sound edit of such a file from one that breaks it.
    """
    text = file.text
    if b"\r\n" not in file.data or text is None or language_of(path, text) != "shell":
        return None
    if not _shell(decode_output(file.data)):
        return None
    first = file.data.count(b"\n", 0, file.data.index(b"\r\n")) + 1
    return Problem("error", "bash cannot parse it with its CRLF line ends", path, first)


def language_of(path: str, text: str) -> str | None:
    if shebang := re.match(r"#!.*?/(?:env +(?:-S +)?)?([a-z]+)[\d.]*(?:\s|$)", text):
        return _INTERPRETERS.get(shebang[1])
    return _SUFFIXES.get(PurePosixPath(path).suffix.lower())


def needs_newer_python(path: str, file: File) -> bool:
    """Whether the file is Python that only a later version than this one can read."""
    text = file.text
    if text is None or language_of(path, text) != "Python":
        return False
    return syntax_problem(path, file) is None and _compile_error(text) is not None


def _python(text: str) -> Fault | None:
    error = _compile_error(text)
    if error is None or _is_newer_python(text, error):
        return None
    return error.msg, error.lineno


def _compile_error(text: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            # Only the compiler sees such faults as a `return` outside a function.
            compile(text, "script", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    return None


def _is_newer_python(text: str, error: SyntaxError) -> bool:
    """LibCST knows the latest grammar, but little else, so it is asked only about what new grammar can cause."""
    if not error.msg.startswith(_CAUSED_BY_NEW_GRAMMAR) or _PYTHON_2_HANDLER.search(error.text or ""):
        return False
    import libcst

    try:
        libcst.parse_module(text)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, SyntaxError):
        return False
    return True


def _json(text: str) -> Fault | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return error.msg, error.lineno
    return None


def _toml(text: str) -> Fault | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        return str(error), _number(r"line (\d+)", str(error))
    return None


def _yaml(text: str) -> Fault | None:
    import yaml

    try:
        list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        return error.problem or "it cannot be read", error.problem_mark.line + 1 if error.problem_mark else None
    except yaml.YAMLError as error:
        return str(error).split("\n")[0], None
    return None


def _shell(text: str) -> Fault | None:
    if not (errors := _complaint(["bash", "-O", "extglob", "-n"], "script", text)):
        return None
    return re.sub(r"^.*?line \d+: ", "", errors.split("\n")[0]), _number(r"line (\d+)", errors)


def _javascript(text: str) -> Fault | None:
    """Valid as either kind of module, since which one applies depends on files around it."""
    if _WORKFLOW.search(text) and re.search(r"^return\b", text, re.MULTILINE):
        # Claude Code runs a workflow script as the body of a function.
        text = f"async function workflow() {{{_WORKFLOW.sub('', text)}\n}}"
    if not (plain := _complaint(["node", "--check"], "script.cjs", text)):
        return None
    if not (module := _complaint(["node", "--check"], "script.mjs", text)):
        return None
    errors = module if re.search(r"^(?:import|export)\b", text, re.MULTILINE) else plain
    message = re.search(r"SyntaxError: (.*)", errors)
    return (message[1], _number(r"script\.[cm]js:(\d+)", errors)) if message else None


def _complaint(command: list[str], name: str, text: str) -> str:
    if (program := shutil.which(command[0])) is None:
        return ""
    with scratch_dir() as folder:
        (folder / name).write_text(text, encoding="utf-8")
        env = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
        done = run_process([program, *command[1:], name], cwd=folder, env=env, timeout=_TIMEOUT_SECONDS)
    return done.stderr if done.exit_code and not done.timed_out else ""


def _number(pattern: str, text: str) -> int | None:
    return int(found[1]) if (found := re.search(pattern, text)) else None


_PARSERS: dict[str, Callable[[str], Fault | None]] = {
    "Python": _python,
    "JSON": _json,
    "TOML": _toml,
    "YAML": _yaml,
    "shell": _shell,
    "JavaScript": _javascript,
}
