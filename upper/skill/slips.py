"""The slips that people make in YAML and JSON, and how to mend them."""

import json
import re

import yaml

from upper.system.errors import UpperError

_FENCE_ADVICE = "; remove the ``` lines around the text"
_YAML_ADVICE = {
    "escape": "put text with backslashes in single quotes",
    "start any token": "put text that starts with @, ` or % in quotes",
    "mapping values": "put text that holds a colon in quotes, and check the indentation",
}


def yaml_error(error: yaml.MarkedYAMLError, text: str) -> UpperError:
    lines = text.rstrip("\n").split("\n")
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    message = f"invalid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line + 1 != line:
        opened = error.context_mark.line + 1
        if "block" in error.context:
            message += "; check the indentation and the quotes"
        else:
            # A quote or bracket that was never closed shows only later, so point at where it opened.
            message, line = f"{message} {error.context} that starts here", opened
    line = min(line, len(lines))
    return UpperError(message + _yaml_advice(message, lines, line), line=line)


def _yaml_advice(message: str, lines: list[str], line: int) -> str:
    if lines[line - 1].startswith("```"):
        return _FENCE_ADVICE
    if re.match(r" *\t", lines[line - 1]):
        return "; indent with spaces, not tabs"
    for number in range(max(line - 1, 1), line + 1):
        if re.match(r"[ -]*(\w+:?)?[\xa0\u3000：]", lines[number - 1]):
            return f"; line {number} has a no-break or full-width space or colon where YAML needs a plain one"
    return next((f"; {advice}" for sign, advice in _YAML_ADVICE.items() if sign in message), "")


def json_error(error: json.JSONDecodeError) -> UpperError:
    advice = _json_advice(error.doc[: error.pos], error.doc[error.pos :])
    return UpperError(f"invalid JSON: {error.msg} (column {error.colno}){advice}", line=error.lineno)


def _json_advice(before: str, after: str) -> str:
    if after.startswith("```"):
        return _FENCE_ADVICE
    if after.startswith(("//", "/*", "#")):
        return "; JSON has no comments"
    if before.rstrip().endswith(",") and after.startswith(("]", "}")):
        return "; remove the comma before the closing bracket"
    return ""
