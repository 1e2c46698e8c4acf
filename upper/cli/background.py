"""`--detach`: run the same command again in the background, for hosts that cut long commands off."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from upper.cli.output import OK, print_json
from upper.system.errors import UpperError

LOG, OUTPUT = "background.log", "background.json"
_PROGRESS_LINES = 8
current_arguments: ContextVar[Sequence[str]] = ContextVar("arguments", default=())


def detach(location_roots: Sequence[Path], state_dir: Path | None, as_json: bool) -> int:
    from upper.cli.host_sandbox import kills_background_work
    from upper.repair import running
    from upper.results.state import forget_last, open_state_dir

    if kills_background_work():
        raise UpperError(
            "this sandbox ends all that a command started, so --detach cannot work; "
            "leave it out, and repeat a `try` or `fix` with --max-minutes"
        )
    folders = [open_state_dir(root, state_dir) for root in location_roots]
    if not folders:
        raise UpperError("there is no skill to work on")
    for root, folder in zip(location_roots, folders, strict=True):
        if running.is_running(folder):
            raise running.busy_error(root, state_dir)
    arguments = [argument for argument in current_arguments.get() if argument != "--detach"]
    with ExitStack() as stack, (folders[0] / LOG).open("wb") as log, (folders[0] / OUTPUT).open("wb") as output:
        # The child inherits the marks, so `status` never catches the gap before it starts.
        marks = [stack.enter_context(running.marked_running(folder)) for folder in folders]
        for folder in folders:
            forget_last(folder)
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "upper", *arguments, "--json"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=log,
            pass_fds=marks,
            start_new_session=True,
            env={**os.environ, "NO_COLOR": "1"},
        )
    if as_json:
        print_json({"state": "running", "pid": child.pid, "log": log.name})
    else:
        follow = running.wait_command(location_roots[0], state_dir)
        print(f"Running in the background as process {child.pid}. `{follow}` follows it.")
    return OK


def background_progress(folder: Path) -> list[str]:
    log = folder / LOG
    return log.read_text("utf-8", "replace").splitlines()[-_PROGRESS_LINES:] if log.is_file() else []


def background_output(folder: Path) -> Any:
    """What the background command printed. Bad input shows only here."""
    try:
        return json.loads((folder / OUTPUT).read_bytes())
    except (OSError, ValueError):
        return None
