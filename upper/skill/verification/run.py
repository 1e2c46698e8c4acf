"""Run a verification skill's script and read its verdict."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, quote_plus

from upper.skill.model import SKILL_FILE
from upper.skill.read import read_skill
from upper.skill.verification.contract import Parameter, parameters, resolve_inputs
from upper.skill.verification.entry import command_for, find_entry
from upper.system.process import Finished, run_process
from upper.system.secrets import known_secrets, mask_in_scope, redact, redact_data
from upper.system.text import clip

DEFAULT_TIMEOUT = 120.0
Status = Literal["passed", "failed", "error"]
Wrap = Callable[[Sequence[str]], list[str]]
_STATUSES: tuple[Status, ...] = ("passed", "failed", "error")
_EXCERPT = 2000


@dataclass(frozen=True)
class Verdict:
    """Secrets are masked in all of it, except that a trial masks `details` itself, after its checks."""

    status: Status
    details: dict[str, Any]
    """The rest of the script's object."""
    log: str = ""

    @property
    def report(self) -> dict[str, Any]:
        """`status` comes first, so that a check can anchor on it."""
        return {"status": self.status, **self.details}

    @property
    def missing(self) -> str | None:
        """What the script says that this machine lacks."""
        return str(self.details["missing"]) if self.status == "error" and self.details.get("missing") else None


def run_verification(
    root: Path, given: Mapping[str, str], env: Mapping[str, str], timeout: float | None, wrap: Wrap = list
) -> Verdict:
    """Raises UpperError, before anything runs, for a bad input or a skill that cannot be run. `wrap` confines it."""
    skill = read_skill(root)
    script = find_entry(root)
    if not skill.frontmatter.get("input") and (unread := [p for p in skill.problems if p.severity == "error"]):
        raise unread[0].as_error()
    outputs = parameters(skill, "output", root / SKILL_FILE)
    inputs = resolve_inputs(parameters(skill, "input", root / SKILL_FILE), given, env)
    env = {**env, **inputs.env, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"}
    argv = [*command_for(script, env), *inputs.arguments]
    try:
        finished = run_process(wrap(argv), cwd=root, env=env, timeout=timeout)
    except OSError as error:
        return Verdict("error", {"error": f"{argv[0]} cannot start: {error.strerror}"})
    secrets = _spellings(inputs.secrets)
    status, details = _read(finished, outputs, timeout, secrets)
    if not mask_in_scope(secrets):
        details = {key: redact_data(value, secrets) for key, value in details.items()}
    return Verdict(status, details, redact(finished.stderr, secrets))


def _spellings(secrets: Sequence[str]) -> list[str]:
    """A script may log a secret as it went into a URL, a JSON body or a printed list."""
    forms = {
        form for s in secrets for form in (s, quote(s, safe=""), quote_plus(s), json.dumps(s)[1:-1], repr(s)[1:-1])
    }
    return sorted({*forms, *known_secrets()}, key=len, reverse=True)


def _read(
    finished: Finished, outputs: Sequence[Parameter], timeout: float | None, secrets: Sequence[str]
) -> tuple[Status, dict[str, Any]]:
    printed = _deciding(_objects(finished.stdout))
    details = {key: value for key, value in (printed or {}).items() if key != "status"}
    status = _status_of(printed)
    if finished.timed_out:
        fault = f"the script did not finish within {timeout:g} s"
    elif printed is None:
        fault = f"the script exited with code {finished.exit_code} and printed no JSON object"
    elif status is None:
        fault = f"the script's `status` must be passed, failed or error, not {printed.get('status')!r}"
    elif status != "passed":
        return status, details
    elif finished.exit_code:
        fault = f"the script reported passed, but exited with code {finished.exit_code}"
    elif not (fault := "; ".join(_output_problems(printed, outputs))):
        return status, details
    # Masked before they are cut, since a cut could leave half a secret.
    streams = {"stdout": "" if printed else finished.stdout, "stderr": finished.stderr}
    shown = {name: clip(redact(text, secrets), _EXCERPT) for name, text in streams.items() if text.strip()}
    return "error", {**details, "error": fault, **shown}


def _status_of(printed: Mapping[str, Any] | None) -> Status | None:
    return next((name for name in _STATUSES if name == str((printed or {}).get("status")).lower()), None)


def _deciding(objects: Sequence[dict[str, Any] | None]) -> dict[str, Any] | None:
    """The last one, except that a later step which passes does not undo one which did not."""
    last = objects[-1] if objects else None
    if _status_of(last) != "passed":
        return last
    return next((printed for printed in objects if _status_of(printed) in ("failed", "error")), last)


def _objects(text: str) -> list[dict[str, Any] | None]:
    """None stands for a broken one, and what is nested in it is left out. Stray lines are tolerated."""
    decoder = json.JSONDecoder(parse_constant=str)
    objects: list[dict[str, Any] | None] = []
    end = 0
    text = text.lstrip(" \n")
    for start in re.finditer(r"^\{", text, re.MULTILINE):
        if start.start() >= end:
            try:
                found, end = decoder.raw_decode(text, start.start())
            except json.JSONDecodeError as error:
                found, end = None, error.pos + 1
            except (ValueError, RecursionError):
                return []
            objects.append(found)
    return objects


def _output_problems(printed: Mapping[str, Any], outputs: Sequence[Parameter]) -> list[str]:
    return [
        f"the output `{item.name}` is missing"
        if printed.get(item.name) is None
        else f"the output `{item.name}` is not of type {item.type}"
        for item in outputs
        if (item.required if printed.get(item.name) is None else not item.accepts(printed[item.name]))
    ]
