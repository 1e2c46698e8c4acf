"""Ask the fixer for a patch with a task that a goal has worded, and with the suite out of its reach."""

from collections.abc import Sequence
from dataclasses import replace

from upper.models.tool_loop import Tool
from upper.repair.briefing import brief_for
from upper.repair.causes import Failure
from upper.repair.fixers.protocol import NoPatch, Proposal, Refused
from upper.repair.run import RepairRun
from upper.results.repair import Attempt

_MOST_REFUSED = 3


def ask_fixer(
    run: RepairRun, task: str, refused: Sequence[Attempt], failures: Sequence[Failure] = (), tools: Sequence[Tool] = ()
) -> Proposal | NoPatch:
    """One file may hold all the cases, so the fixer gets none of the suite's files."""
    tip = run.repair.tip
    own_files = tip.files.select(lambda path: not tip.subject.suite.owns(path))
    brief = replace(
        brief_for(run, [], None),
        files=own_files,
        failures=failures,
        passing=[],
        refused=[Refused(attempt) for attempt in refused[-_MOST_REFUSED:]],
        task=task,
        tools=tools,
    )
    answer = run.fixer.repair(brief)
    if isinstance(answer, Proposal):
        return replace(answer, files=tip.files.changed(own_files.changes_to(answer.files)))
    return answer
