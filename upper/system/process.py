"""Run a child process with a time limit and capped output, and leave nothing of it behind."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from upper.system.guardian import end_process_tree, guard_process, kill_group
from upper.system.stop import POLL_SECONDS, check_stop
from upper.system.text import decode_output

MAX_OUTPUT_BYTES = 8 * 2**20
MAX_LINE_BYTES = 32 * 2**20
_CHUNK = 2**16
_DRAIN_SECONDS = 1.0

OnLine = Callable[[str], bool | None]


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: str
    stderr: str
    timed_out: bool = False
    truncated: bool = False


def run_process(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: str = "",
    timeout: float | None = None,
    on_line: OnLine | None = None,
    max_output: int = MAX_OUTPUT_BYTES,
) -> Finished:
    """Run `argv` in its own process group, which ends with it.

    `on_line` gets each line of standard output as it comes, and ends the process by returning True.
    Raises OSError if the program cannot start, and Stopped if the surrounding scope is stopped.
    """
    check_stop()
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
    ) as child:
        out, err = _Capture(max_output, on_line), _Capture(max_output, None)
        try:
            with guard_process(child.pid):
                timed_out = _exchange(child, stdin.encode(errors="replace"), out, err, timeout)
        finally:
            _end_tree(child)
    return Finished(child.returncode, out.text(), err.text(), timed_out, out.dropped > 0)


class _Capture:
    """Keeps the start and the end of a stream, where the answers and the errors are."""

    def __init__(self, limit: int, on_line: OnLine | None) -> None:
        self._half, self._on_line = limit // 2, on_line
        self._kept, self._line = bytearray(), bytearray()
        self.dropped = 0
        self.aborted = False

    def feed(self, chunk: bytes) -> None:
        self._kept += chunk
        if (extra := len(self._kept) - 2 * self._half) > 0:
            del self._kept[self._half : self._half + extra]
            self.dropped += extra
        if self._on_line:
            self._split_lines(chunk, self._on_line)

    def _split_lines(self, chunk: bytes, on_line: OnLine) -> None:
        *ends, rest = chunk.split(b"\n") if chunk else (b"", b"")
        for end in ends:
            line, self._line = self._line + end, bytearray()
            if line and on_line(decode_output(line)):
                self.aborted = True
        if len(self._line) < MAX_LINE_BYTES:
            self._line += rest

    def text(self) -> str:
        gap = f"\n[{self.dropped} bytes left out]\n".encode() if self.dropped else b""
        return decode_output(self._kept[: self._half] + gap + self._kept[self._half :])


def _exchange(child: subprocess.Popen[bytes], data: bytes, out: _Capture, err: _Capture, timeout: float | None) -> bool:
    """Move bytes until the child is done. True if its time ran out first."""
    assert child.stdin and child.stdout and child.stderr
    deadline = None if timeout is None else time.monotonic() + timeout
    unsent = memoryview(data)
    drained_by: float | None = None
    with selectors.DefaultSelector() as selector:
        os.set_blocking(child.stdin.fileno(), False)
        selector.register(child.stdin, selectors.EVENT_WRITE)
        selector.register(child.stdout, selectors.EVENT_READ, out)
        selector.register(child.stderr, selectors.EVENT_READ, err)
        while not out.aborted:
            check_stop()
            if child.poll() is None:
                if deadline is not None and time.monotonic() >= deadline:
                    return True
            elif not selector.get_map() or (drained_by is not None and time.monotonic() > drained_by):
                break
            elif drained_by is None:
                # Something that it left running may hold the pipes open.
                kill_group(child.pid)
                drained_by = time.monotonic() + _DRAIN_SECONDS
            if not selector.get_map():
                with suppress(subprocess.TimeoutExpired):
                    child.wait(POLL_SECONDS)
                continue
            for key, _ in selector.select(POLL_SECONDS):
                if key.data is None:
                    if not (unsent := _send(key.fd, unsent)):
                        selector.unregister(key.fileobj)
                        child.stdin.close()
                    continue
                key.data.feed(chunk := os.read(key.fd, _CHUNK))
                if not chunk:
                    selector.unregister(key.fileobj)
    return False


def _send(descriptor: int, data: memoryview) -> memoryview:
    try:
        return data[os.write(descriptor, data[:_CHUNK]) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return data[:0]


def _end_tree(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is None:
        end_process_tree(child.pid)
    else:
        kill_group(child.pid)
