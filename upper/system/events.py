"""How code that may not print says what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """Base of every event. Those about trials and repairs are in `upper.results.events`."""


@dataclass(frozen=True)
class Notice(Event):
    """One line for the user. A display never repeats a warning, or a line marked `once`."""

    text: str
    warning: bool = False
    once: bool = False


@dataclass(frozen=True)
class Activity(Event):
    """Slow work under way, such as a download. `total` is in bytes, and None when there is nothing to count."""

    label: str
    done: int = 0
    total: int | None = None
    finished: bool = False


Listener = Callable[[Event], None]
_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


def emit(event: Event) -> None:
    for listener in _listeners.get():
        listener(event)


def warn(text: str) -> None:
    emit(Notice(text, warning=True))


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this context's events to `listener` too. It may be called from worker threads."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def activity(label: str) -> Iterator[None]:
    emit(Activity(label))
    try:
        yield
    finally:
        emit(Activity(label, finished=True))
