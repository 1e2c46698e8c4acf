"""Carry a value from one turn's reply into later turns."""

import json
import re
from collections.abc import Mapping
from typing import Any

from upper.evaluate.faults import TrialFault
from upper.suite.model import Capture
from upper.suite.patterns import compile_pattern
from upper.system.secrets import mask_in_scope, redact

_VARIABLE = re.compile(r"\{\{(\w+)\}\}", re.ASCII)
_STEP = re.compile(r"""\.([^.\[]+)|\[([0-9]+)\]|\[(?:'([^']*)'|"([^"]*)")\]""")


def fill_in(text: str, values: Mapping[str, str]) -> str:
    if unknown := next((name for name in _VARIABLE.findall(text) if name not in values), None):
        raise TrialFault("capture", f"no earlier turn captured {{{{{unknown}}}}}")
    return _VARIABLE.sub(lambda match: values[match[1]], text)


def captured(capture: Capture, reply: str) -> str:
    value = _by_pattern(capture.pattern, reply) if capture.pattern else _by_path(capture.jsonpath or "$", reply)
    if not value:
        how = f"the pattern {capture.pattern}" if capture.pattern else f"the JSON path {capture.jsonpath}"
        raise TrialFault("capture", f"cannot capture {capture.variable}: {how} finds nothing in the reply")
    if value in reply and value not in redact(reply):
        # It may be only a piece of a secret, which nothing would know in a later turn.
        mask_in_scope([value])
    return value


def _by_pattern(pattern: str, reply: str) -> str | None:
    compiled = compile_pattern(pattern)
    match = compiled.search(reply)
    return match.group(compiled.groupindex.get("value", min(compiled.groups, 1))) if match else None


def _by_path(path: str, reply: str) -> str | None:
    steps = list(_STEP.finditer(path))
    if "$" + "".join(step[0] for step in steps) != path:
        raise TrialFault("capture", f"the JSON path {path} may use only $, .key, [0] and ['key']")
    try:
        value: Any = json.JSONDecoder().raw_decode(reply.lstrip())[0]
        for step in steps:
            value = None if isinstance(value, str) else value[int(step[2]) if step[2] else step[step.lastindex or 0]]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
