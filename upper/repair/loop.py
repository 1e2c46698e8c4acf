"""The one loop. Whatever differs between fixing, covering and shrinking is in a Goal."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from upper.repair.journal import Patch
from upper.repair.review import Submission, review
from upper.repair.run import RepairRun
from upper.results.repair import Blocker

Task = TypeVar("Task")
Answer = Submission | Patch | Blocker | None
"""A new patch, a stored one to test again, the reason why none can help, or nothing this time."""


class Goal(Protocol[Task]):
    """One kind of work. It learns what became of its patches from the journal and the history."""

    def next_task(self, run: RepairRun) -> Task | None:
        """Return what to work on, or None once the goal is met or all that is left is blocked."""

    def propose(self, run: RepairRun, task: Task) -> Answer:
        """Answer the task, usually by asking a model."""


def repair(run: RepairRun, goals: Sequence[Goal[Any]]) -> None:
    """Work through the goals in order."""
    for goal in goals:
        while task := goal.next_task(run):
            answer = goal.propose(run, task)
            if isinstance(answer, Blocker):
                run.block(answer)
            elif answer:
                review(run, answer)
