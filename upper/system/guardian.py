"""A small process that outlives upper, and ends what upper had running if upper is killed.

upper tells it of each duty through a pipe, and takes the duty back when the work ends. The system closes that pipe
however upper dies, `kill -9` included. The guardian then carries out the duties that are left, and exits.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from upper.system.own_program import own_program

_COMMAND_SECONDS = 60


def guard_process(pid: int) -> AbstractContextManager[None]:
    """End this leader of a process group, with all that it started, if upper dies inside the block."""
    return _duty("process", pid)


def guard_with_command(argv: Sequence[str]) -> AbstractContextManager[None]:
    """Run a command if upper dies inside the block."""
    return _duty("command", {"argv": list(argv), "env": dict(os.environ)})


def guard_folder(folder: Path) -> AbstractContextManager[None]:
    """Remove a folder of upper's own if upper dies inside the block."""
    return _duty("folder", str(folder))


def end_process_tree(leader: int) -> None:
    """Kill a running process, its group and its descendants."""
    import psutil

    # Agents start their shells in groups of their own, which the group signal would miss.
    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(leader).children(recursive=True)
    kill_group(leader)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


class _Line:
    """upper's end of the pipe. The guardian starts with the first message."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pipe: IO[bytes] | None = None

    def tell(self, *message: object) -> None:
        # Work goes on without a guardian. The next command still sweeps up.
        with self._lock, suppress(OSError):
            if self._pipe is None:
                self._pipe = _start_guardian()
            self._pipe.write(json.dumps(message).encode() + b"\n")
            self._pipe.flush()


_line = _Line()
_numbers = itertools.count()


@contextmanager
def _duty(kind: str, subject: object) -> Iterator[None]:
    number = next(_numbers)
    _line.tell(number, kind, subject)
    try:
        yield
    finally:
        _line.tell(number, "done", None)


def _start_guardian() -> IO[bytes]:
    reading, writing = os.pipe()
    # The shell leaves it running, so that it is in neither upper's process group nor its tree of children.
    detach = ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 &', "sh"]
    try:
        subprocess.run(
            [*detach, *own_program("upper.system.guardian")],
            stdin=reading,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
            check=False,
        )
    finally:
        os.close(reading)
    return open(writing, "wb", buffering=0)


def _duties_left() -> list[tuple[str, Any]]:
    """Wait for upper to end."""
    duties: dict[int, tuple[str, Any]] = {}
    for line in sys.stdin.buffer:
        if not line.endswith(b"\n"):
            break
        number, kind, subject = json.loads(line)
        if kind == "done":
            del duties[number]
        else:
            duties[number] = (kind, subject)
    return list(duties.values())


def _carry_out(duties: list[tuple[str, Any]]) -> None:
    # Processes go first, or they would write to the folders again.
    for kind, subject in duties:
        if kind == "process":
            end_process_tree(subject)
    for kind, subject in reversed(duties):
        if kind == "command":
            with suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(subject["argv"], env=subject["env"], timeout=_COMMAND_SECONDS, check=False)
    for kind, subject in duties:
        if kind == "folder":
            from upper.system.files import remove_tree

            remove_tree(Path(subject))


if __name__ == "__main__":
    _carry_out(_duties_left())
