"""One question to an agent CLI that stands in for a model."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from upper.models.agents.events import Json, api_fault
from upper.models.agents.setup import Setup
from upper.models.protocol import ModelError, Request
from upper.system.process import Finished, run_process
from upper.system.prompts import render
from upper.system.secrets import redact
from upper.system.text import clip

_DEFAULT_SECONDS = 600
_TOO_LONG = ("too long", "context window", "context_length")


def ask_program(
    name: str, program: str, setup: Setup, request: Request, folder: Path, on_event: Callable[[Json], bool], stdin: str
) -> Finished:
    """Runs in an empty folder inside `folder`. `on_event` ends the program by returning True."""
    if not (path := shutil.which(program)):
        raise ModelError(f"{name} needs the `{program}` program, which is not on PATH")
    (empty := folder / "empty").mkdir()
    timeout = request.timeout or _DEFAULT_SECONDS
    try:
        with setup.running():
            done = run_process(
                [os.path.abspath(path), *setup.arguments],
                cwd=empty,
                env=setup.env | {"PWD": str(empty)},
                stdin=stdin,
                timeout=timeout,
                on_line=lambda line: on_event(Json.parse(line)),
            )
    except OSError as error:
        raise ModelError(f"{name} could not start `{program}`: {error.strerror}") from error
    if done.timed_out:
        raise ModelError(f"{name} gave no answer within {timeout:.0f} s", "timeout")
    return done


def failure(name: str, message: str, login_hint: str, status: int = 0) -> ModelError:
    text = f"{name} failed: {clip(redact(message).strip(), 1000).rstrip('.') or 'it gave no answer'}"
    if fault := api_fault(message, status):
        return ModelError(f"{text}. {login_hint}" if fault == "auth" else text, fault)
    return ModelError(text, "too_long" if any(words in message.lower() for words in _TOO_LONG) else "unavailable")


def prompt_text(request: Request) -> str:
    """The programs take one message. In a bare one, a leading slash would be read as a command."""
    first = request.messages[0].content if len(request.messages) == 1 else ""
    if first.strip() and not first.lstrip().startswith("/"):
        return first
    return render("models/conversation", messages=request.messages)
