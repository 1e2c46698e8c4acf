"""A concurrency limit that halves on a 429 and grows back with each trial that gets through."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from upper.system.events import Notice, emit
from upper.system.stop import POLL_SECONDS, check_stop

# The trials under way meet one and the same limit, so their reports count once.
_SAME_LIMIT_SECONDS = 2.0


class Throttle:
    def __init__(self, most: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.most = most
        self._allowed = float(most)
        self._running = 0
        self._clock = clock
        self._lowered_at = float("-inf")
        self._changed = threading.Condition()

    @property
    def limit(self) -> int:
        return int(self._allowed)

    @contextmanager
    def slot(self) -> Iterator[None]:
        with self._changed:
            while self._running >= self.limit:
                check_stop()
                self._changed.wait(POLL_SECONDS)
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify(self.limit - self._running)

    def back_off(self) -> None:
        with self._changed:
            if self.limit == 1 or self._clock() - self._lowered_at < _SAME_LIMIT_SECONDS:
                return
            self._allowed, self._lowered_at = max(1.0, self._allowed / 2), self._clock()
        emit(Notice(f"Rate-limited: down to {self.limit} at once for now."))

    def recover(self) -> None:
        """One more at once for each full round that went well."""
        with self._changed:
            self._allowed = min(float(self.most), self._allowed + 1 / self.limit)
