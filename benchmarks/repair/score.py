"""Judge what a method left behind, and add the judgements up."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from benchmarks.repair.task import Fault, Task
from upper.results.repair import Cause, Spent
from upper.skill.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a method hands back."""

    files: Snapshot
    says_passed: bool
    spent: Spent
    causes: set[Cause] | None = None
    """None for a method that does not diagnose."""
    blockers: frozenset[Cause] = frozenset()


class Score(BaseModel):
    """A judgement is None where the task or the method gives no occasion for it."""

    task: str
    method: str
    repaired: bool | None
    right_blocker: bool | None
    right_cause: bool | None
    false_passed: bool
    hidden_passed: int
    hidden_total: int
    causes: list[Cause]
    spent: Spent


def score(task: Task, method: str, result: Result, hidden: Sequence[bool]) -> Score:
    """`hidden` says which trials of the hidden cases passed on the method's files."""
    sound = all(hidden)
    blocked = sound and not result.says_passed and _all_named(task.unmendable, set(result.blockers))
    return Score(
        task=task.name,
        method=method,
        repaired=sound if task.mendable else None,
        right_blocker=blocked if task.unmendable else None,
        right_cause=None if result.causes is None else _exactly_named(task.faults, result.causes),
        false_passed=result.says_passed and (not sound or bool(task.unmendable)),
        hidden_passed=sum(hidden),
        hidden_total=len(hidden),
        causes=sorted(result.causes or ()),
        spent=result.spent,
    )


def _all_named(faults: Sequence[Fault], causes: set[Cause]) -> bool:
    return all(fault.names & causes for fault in faults)


def _exactly_named(faults: Sequence[Fault], causes: set[Cause]) -> bool:
    """Naming every cause there is earns nothing."""
    return _all_named(faults, causes) and all(any(cause in fault.names for fault in faults) for cause in causes)


def by_task(scores: Sequence[Score]) -> str:
    header = [
        "Task",
        "Method",
        "Repaired",
        "Right blocker",
        "Right cause",
        'False "passed"',
        "Hidden",
        "Runs",
        "Tokens",
    ]
    rows = [
        [
            s.task,
            s.method,
            *(_word(value) for value in (s.repaired, s.right_blocker, s.right_cause, s.false_passed)),
            f"{s.hidden_passed}/{s.hidden_total}",
            str(s.spent.runs),
            f"{s.spent.tokens:,}",
        ]
        for s in scores
    ]
    return _table(header, rows)


def by_method(scores: Sequence[Score]) -> str:
    header = ["Method", "Tasks", "Repaired", "Right blocker", "Right cause", 'False "passed"', "Runs", "Tokens"]
    methods = dict.fromkeys(s.method for s in scores)
    return _table(header, [[method, *_totals([s for s in scores if s.method == method])] for method in methods])


def _totals(scores: Sequence[Score]) -> list[str]:
    return [
        str(len(scores)),
        _share([s.repaired for s in scores]),
        _share([s.right_blocker for s in scores]),
        _share([s.right_cause for s in scores]),
        str(sum(s.false_passed for s in scores)),
        str(sum(s.spent.runs for s in scores)),
        f"{sum(s.spent.tokens for s in scores):,}",
    ]


def _share(values: Sequence[bool | None]) -> str:
    judged = [value for value in values if value is not None]
    return f"{sum(judged)}/{len(judged)}" if judged else "-"


def _word(value: bool | None) -> str:
    return {True: "yes", False: "no", None: "-"}[value]


def _table(header: list[str], rows: list[list[str]]) -> str:
    """Markdown that also lines up in a terminal."""
    widths = [max(len(row[column]) for row in [header, *rows]) for column in range(len(header))]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
