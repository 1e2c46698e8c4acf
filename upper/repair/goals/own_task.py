"""Ask the fixer for a patch with a task that a goal has worded, and with the suite out of its reach."""

from collections.abc import Sequence
from dataclasses import replace

from upper.models.tool_loop import Tool
from upper.repair.briefing import brief_for
from upper.repair.causes import Failure
from upper.repair.fixers.protocol import NoPatch, Objection, Proposal, Refused
from upper.repair.run import RepairRun
from upper.repair.version import Version
from upper.results.repair import Attempt
from upper.skill.snapshot import Snapshot

_MOST_REFUSED = 3


def ask_fixer(
    run: RepairRun,
    task: str,
    refused: Sequence[Attempt],
    failures: Sequence[Failure] = (),
    tools: Sequence[Tool] = (),
    start: Version | None = None,
    objection: Objection | None = None,
) -> Proposal | NoPatch:
    """Ask for a change to `start`, which is the branch's last version by default."""
    start = start or run.repair.tip
    # One file may hold all the cases, so the fixer gets none of the suite's files.
    own_files = start.files.select(lambda path: not start.subject.suite.owns(path))

    def with_suite(files: Snapshot) -> Snapshot:
        return start.files.changed(own_files.changes_to(files))

    def objection_to(files: Snapshot) -> str | None:
        return objection(with_suite(files)) if objection else None

    brief = replace(
        brief_for(run, [], None),
        subject=start.subject,
        files=own_files,
        failures=failures,
        passing=[],
        refused=[Refused(attempt) for attempt in refused[-_MOST_REFUSED:]],
        task=task,
        tools=tools,
        objection=objection_to,
    )
    answer = run.fixer.repair(brief)
    if isinstance(answer, Proposal):
        return replace(answer, files=with_suite(answer.files))
    return answer
