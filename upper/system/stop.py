"""Ending work in other threads, on Ctrl-C or when time runs out.

Scopes nest, and reach a worker thread that runs under `contextvars.copy_context()`.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

POLL_SECONDS = 0.1


class Stopped(BaseException):
    """The work was called off. Not an Exception, so that nothing mistakes it for a result."""


class StopScope:
    def __init__(self, seconds: float | None = None) -> None:
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._requested = False

    def request(self) -> None:
        self._requested = True

    @property
    def stopped(self) -> bool:
        return self._requested or (self._deadline is not None and time.monotonic() >= self._deadline)


_scopes: ContextVar[tuple[StopScope, ...]] = ContextVar("stop_scopes", default=())


@contextmanager
def stop_scope(seconds: float | None = None) -> Iterator[StopScope]:
    """Work started inside stops after `seconds`, on `request()`, or when the block is left."""
    scope = StopScope(seconds)
    token = _scopes.set((*_scopes.get(), scope))
    try:
        yield scope
    finally:
        scope.request()
        _scopes.reset(token)


def check_stop() -> None:
    if any(scope.stopped for scope in _scopes.get()):
        raise Stopped


def pause(seconds: float) -> None:
    """A sleep that can be stopped."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        check_stop()
        time.sleep(min(left, POLL_SECONDS))
    check_stop()
