"""A finding with the test that shows it, and the place where such a test is tried."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from upper.evaluate.options import TrialOptions
from upper.evaluate.subject import Subject
from upper.results.finding import Finding
from upper.results.trial import Trial
from upper.skill.snapshot import Snapshot
from upper.suite.extend import add_cases
from upper.suite.model import Case


@dataclass(frozen=True)
class Reproduction:
    """A finding that was not reproduced has neither `files` nor a `case`."""

    finding: Finding
    files: Snapshot = field(default_factory=Snapshot)
    """A script test and its inputs, by their paths in the skill."""
    case: Case | None = None

    def added_to(self, files: Snapshot, subject: Subject) -> Snapshot:
        """Return `files`, which are those of `subject`, with this reproduction in them."""
        if self.case is None:
            return files.changed(self.files)
        suite = subject.suite if subject.suite.file else None
        return add_cases(files, suite, subject.skill.name, [self.case])


class Unsound(Exception):
    """A test does not show what it claims. The message tells its writer what to change."""


class SearchedSkill(Protocol):
    """The skill that is searched: the tip of a repair, or the user's own folder."""

    @property
    def files(self) -> Snapshot: ...

    @property
    def options(self) -> TrialOptions: ...

    @property
    def hidden(self) -> Sequence[Path]:
        """Folders that a model's commands must not see."""

    def load(self, files: Snapshot) -> Subject:
        """Return a version of the skill, which may have no suite."""

    def objection(self, files: Snapshot) -> str | None:
        """Return why the skill could not be saved with these files, if it could not."""

    def run_case(self, files: Snapshot, case_id: str, runs: int) -> list[Trial]:
        """Return this many trials of a case on that version, counting those that it has already."""
