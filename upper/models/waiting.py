"""Waiting for a model in a way that Ctrl-C and time limits can end."""

import contextvars
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TypeVar

from upper.models.protocol import ModelError, OnText
from upper.system.stop import POLL_SECONDS, Stopped, check_stop, stop_scope

T = TypeVar("T")


@contextmanager
def time_limit(seconds: float | None, what: str) -> Iterator[None]:
    """Stop the work inside after `seconds`, as a ModelError. A stop from further out stays a stop."""
    with stop_scope(seconds) as scope:
        try:
            yield
            return
        except Stopped:
            if not scope.stopped:
                raise
    check_stop()
    raise ModelError(f"{what} did not finish within {round(seconds or 0, 1):g} s", "timeout")


def stoppable(work: Callable[[OnText], T], on_text: OnText | None = None) -> T:
    """Run blocking `work` in a thread that is abandoned on a stop, since a blocked read cannot be interrupted.

    `on_text` runs in the caller's thread. The abandoned work is ended when it next reports text, even empty text.
    """
    check_stop()
    pieces: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    result: Future[T] = Future()

    def report(text: str) -> None:
        check_stop()
        if text:
            pieces.put(text)

    def run() -> None:
        try:
            result.set_result(work(report))
        except BaseException as error:
            result.set_exception(error)
        pieces.put(None)

    with stop_scope():
        threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
        while True:
            check_stop()
            with suppress(queue.Empty):
                if (piece := pieces.get(timeout=POLL_SECONDS)) is None:
                    return result.result()
                if on_text:
                    on_text(piece)
