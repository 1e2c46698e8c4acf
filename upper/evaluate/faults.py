"""What ends a trial early, and the clock that it runs against."""

import time

from upper.models.protocol import ModelError
from upper.results.trial import Fault
from upper.suite.javascript_matching import UnfinishedMatch


class TrialFault(Exception):
    """The trial is an ERROR."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


def fault_of(error: Exception, otherwise: Fault) -> Fault:
    """A judge or simulated user that was rate-limited is worth another try, as an agent would be."""
    if isinstance(error, ModelError):
        return "rate_limit" if error.fault == "rate_limit" else "auth" if error.fault == "auth" else otherwise
    if isinstance(error, UnfinishedMatch):
        return "judge"
    return error.fault if isinstance(error, TrialFault) else otherwise


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds
        self._started = time.monotonic()

    @property
    def elapsed_ms(self) -> int:
        return round((time.monotonic() - self._started) * 1000)

    def left(self, at_most: float | None = None) -> float | None:
        """None is unlimited."""
        limits = [] if self.seconds is None else [max(0.001, self.seconds - (time.monotonic() - self._started))]
        return min([*limits, at_most] if at_most else limits, default=None)
