"""Whether any process is working on a skill. A file lock tells, so a killed one leaves no false mark."""

import fcntl
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from upper.results.state import prepare_state_dir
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


def wait_command(skill: Path, state_dir: Path | None) -> str:
    state = ["--state-dir", str(state_dir)] if state_dir else []
    return shlex.join(["upper", "status", str(skill), "--wait", "60", *state])


def busy_error(skill: Path, state_dir: Path | None) -> UpperError:
    return UpperError(f"another upper is working on this skill; `{wait_command(skill, state_dir)}` follows it", skill)
