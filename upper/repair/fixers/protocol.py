"""What a fixer is told, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from upper.evaluate.subject import Subject
from upper.models.tool_loop import Tool
from upper.repair.causes import Failure, Hint
from upper.results.repair import Attempt, Cause
from upper.results.trial import Trial
from upper.skill.lint import Finding
from upper.skill.snapshot import Snapshot
from upper.suite.model import Case

Objection = Callable[[Snapshot], str | None]
"""Says why the edited files would not do. The fixer hears it at once, and can go on."""


@dataclass(frozen=True)
class Refused:
    attempt: Attempt
    failures: Sequence[Failure] = ()
    """How cases that the fixer may see failed with the patch in place."""
    in_part: bool = False
    """The patch was tried again without the edit that did the harm."""


@dataclass(frozen=True)
class Brief:
    subject: Subject
    files: Snapshot
    """What may be edited: the committed files, suite included."""
    failures: Sequence[Failure]
    """Empty when the task is to shrink."""
    hint: Hint | None
    kept_back: int
    refused: Sequence[Refused]
    accepted: Sequence[Attempt]
    lint_errors: Sequence[Finding]
    hidden: Sequence[Path]
    """Folders that hold the suite or its results, which the fixer's shell must not see."""
    mark_seen: Callable[[Sequence[str]], None]
    passing: Sequence[Case] = ()
    """Cases that pass now, and must go on passing."""
    neighbours: Mapping[str, str] = field(default_factory=dict)
    """The description of each skill beside this one that a shown case names."""
    task: str = ""
    """A goal's own wording of the task, in place of the usual account of the failures."""
    tools: Sequence[Tool] = ()
    """Tools that the task speaks of, besides the fixer's own."""
    objection: Objection | None = None

    @property
    def trials(self) -> list[Trial]:
        return [failure.trial for failure in self.failures]


@dataclass(frozen=True)
class Proposal:
    files: Snapshot
    cause: Cause
    summary: str
    evidence: str


@dataclass(frozen=True)
class NoPatch:
    """The fixer's finding that no patch can help. With no `next_step` it merely failed to write one."""

    cause: Cause
    evidence: str
    next_step: str = ""
    cases: Sequence[str] = ()


class Fixer(Protocol):
    @property
    def tries_per_cause(self) -> int: ...

    @property
    def one_cause_at_a_time(self) -> bool: ...

    def repair(self, brief: Brief) -> Proposal | NoPatch: ...

    def shrink(self, brief: Brief) -> Proposal | NoPatch: ...
