"""Whether any process is working on a skill. A file lock tells, so a killed one leaves no false mark."""

import fcntl
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from upper.results.state import prepare_state_dir, state_dir, state_dir_flag
from upper.system.errors import UpperError

_MARK = "running.lock"


@contextmanager
def marked_running(state: Path) -> Iterator[int]:
    """Yields the descriptor. A child that inherits it keeps the mark for as long as it lives."""
    prepare_state_dir(state)
    with (state / _MARK).open("a") as mark:
        fcntl.flock(mark, fcntl.LOCK_SH)
        yield mark.fileno()


def is_running(state: Path) -> bool:
    try:
        with (state / _MARK).open() as mark:
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def wait_command(skill: Path, override: Path | None) -> str:
    """Return the command that follows the work on a skill. `override` is the user's --state-dir."""
    return shlex.join(["upper", "status", str(skill), "--wait", "60", *state_dir_flag(override)])


def busy_error(skill: Path, override: Path | None) -> UpperError:
    follow, state = wait_command(skill, override), state_dir(skill, override)
    message = f"another upper is working on this skill; `{follow}` follows it. Its lock and state are in {state}"
    return UpperError(message, skill)
