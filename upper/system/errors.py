"""Faults in what the user gave us."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Severity = Literal["error", "warning"]


class UpperError(Exception):
    """Bad input or usage. The message says what to change; the command exits 2."""

    def __init__(self, message: str, file: Path | str | None = None, line: int | None = None) -> None:
        super().__init__(message, file, line)
        self.message = message
        self.file = None if file is None else str(file)
        self.line = line

    def __str__(self) -> str:
        return _located(self.message, self.file, self.line)

    def as_json(self) -> dict[str, object]:
        return {"error": {"message": self.message, "file": self.file, "line": self.line}}


class NotSetUp(UpperError):
    """The input is sound, but this machine lacks the model, key or program that it needs."""


@dataclass(frozen=True)
class Problem:
    """A fault that is collected rather than raised, so that all can be shown at once."""

    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        return _located(self.message, self.file, self.line)

    def as_error(self) -> UpperError:
        return UpperError(self.message, self.file, self.line)


def _located(message: str, file: str | None, line: int | None) -> str:
    if not file:
        return message
    return f"{file}:{line}: {message}" if line else f"{file}: {message}"
