"""Match a JavaScript pattern within a time limit.

Such a pattern can backtrack for years, and `regress` cannot be interrupted. So it runs in a child process.
"""

import atexit
import json
import signal
import subprocess
from contextlib import suppress

from upper.system.errors import UpperError
from upper.system.own_program import own_program
from upper.system.text import clip, plural

MAX_SECONDS = 10

_idle: list["subprocess.Popen[str]"] = []
"""Workers are used again, since loading one suite can take hundreds of matches."""


class UnfinishedMatch(UpperError):
    """A pattern gave no answer, so it neither matches nor fails to."""


def count_javascript_matches(pattern: str, flags: str, text: str) -> int:
    """Return how often a valid pattern matches. Raises UnfinishedMatch."""
    worker = _take_worker()
    answer = ""
    try:
        answer = _ask(worker, json.dumps([pattern, flags, text, MAX_SECONDS]))
    finally:
        if not answer:
            _end(worker)
    if not answer:
        raise UnfinishedMatch(f"the pattern /{clip(pattern, 200)}/{flags} {_why(worker.returncode, text)}")
    _idle.append(worker)
    return int(answer)


def _take_worker() -> "subprocess.Popen[str]":
    with suppress(IndexError):
        return _idle.pop()
    argv, pipe = own_program("upper.suite.javascript_worker"), subprocess.PIPE
    # A session of its own keeps Ctrl-C from it. It ends when upper's end of the pipe closes.
    return subprocess.Popen(argv, stdin=pipe, stdout=pipe, text=True, cwd="/", start_new_session=True)


def _ask(worker: "subprocess.Popen[str]", question: str) -> str:
    """Return the worker's line, or nothing if it has ended."""
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError):
        print(question, file=worker.stdin, flush=True)
    return worker.stdout.readline()


def _why(exit_code: int, text: str) -> str:
    if exit_code != -signal.SIGPROF:
        return f"could not be matched, since the process that matches it ended with code {exit_code}"
    return (
        f"did not finish in {MAX_SECONDS} s on {plural(len(text), 'character')}. "
        "Rewrite it without a repeat inside a repeat, and without a leading `.*`"
    )


def _end(worker: "subprocess.Popen[str]") -> None:
    with suppress(BrokenPipeError), worker:
        worker.kill()
    worker.wait()


@atexit.register
def _end_idle_workers() -> None:
    while _idle:
        _end(_idle.pop())
