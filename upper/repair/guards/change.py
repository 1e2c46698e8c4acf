"""What the guards are given, and what they answer."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from upper.evaluate.script_test_files import is_test_in_patch
from upper.results.repair import GuardReason
from upper.skill.snapshot import Snapshot
from upper.suite.model import Suite


@dataclass(frozen=True)
class Change:
    """Both snapshots keep links as links and include the suite's files. A suite is None when it does not load."""

    old: Snapshot
    new: Snapshot
    old_suite: Suite | None
    new_suite: Suite | None
    suite_error: str | None
    folder_name: str

    @cached_property
    def paths(self) -> list[str]:
        return list(self.old.changes_to(self.new))

    @cached_property
    def suite_paths(self) -> list[str]:
        return [path for path in self.paths if self.in_suite(path)]

    @cached_property
    def test_paths(self) -> list[str]:
        """The changed tests of the skill's own scripts."""
        return [path for path in self.paths if is_test_in_patch(path, self.old, self.new) and not self.in_suite(path)]

    @cached_property
    def skill_paths(self) -> list[str]:
        return [path for path in self.paths if self.in_skill(path)]

    def in_suite(self, path: str) -> bool:
        """For a file that was there, the old suite decides: a patch cannot make a script a fixture by naming it."""
        suites = [self.old_suite] if self.old_suite and path in self.old else [self.old_suite, self.new_suite]
        return path.split("/")[0] == "evals" or any(suite.owns(path) for suite in suites if suite)

    def in_skill(self, path: str) -> bool:
        return not self.in_suite(path) and not is_test_in_patch(path, self.old, self.new)


@dataclass(frozen=True)
class GuardSettings:
    max_growth: int | None = None
    """In lines. By default the larger of 60 and half of the skill."""
    own_cases: frozenset[str] = frozenset()
    """The cases that upper wrote in this repair."""
    frozen_paths: frozenset[str] = frozenset()
    """The files of a reproduction, from the skill root. No approval lets a patch change them."""
    frozen_cases: frozenset[str] = frozenset()
    """The same for a reproduction that is an eval case, by id."""
    user_words: str = ""
    """What the user said is wrong or right. A general rule or fact that stands there is no leak."""


@dataclass(frozen=True)
class Refusal:
    reason: GuardReason
    detail: str
    """Goes back to the fixer, so it quotes only the patch's own lines and names cases by id."""
    cases: list[str] = field(default_factory=list)
    needs_approval: bool = False


@dataclass(frozen=True)
class Review:
    kind: Literal["skill", "evals"]
    refusal: Refusal | None
    flags: list[str]
