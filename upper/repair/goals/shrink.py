"""Make SKILL.md shorter, keeping only the cuts that harm no case."""

import difflib

from upper.author.coverage import uncovered
from upper.evaluate.budget import OutOfBudget
from upper.repair.blockers import block_if_no_cases
from upper.repair.briefing import brief_for
from upper.repair.claims import NoHarm
from upper.repair.fixers.protocol import Brief, Proposal
from upper.repair.review import Submission
from upper.repair.run import RepairRun
from upper.repair.version import Version
from upper.skill.model import SKILL_FILE
from upper.system.errors import UpperError
from upper.system.events import activity
from upper.system.text import estimated_tokens

_ROUNDS = 3


class ShrinkSkill:
    def __init__(self) -> None:
        self._rounds_left = _ROUNDS

    def next_task(self, run: RepairRun) -> Brief | None:
        if block_if_no_cases(run, "--shrink"):
            return None
        if any(case.error for case in run.cases()):
            return None
        if self._rounds_left:
            return brief_for(run, [], None)
        _note_what_went(run)
        return None

    def propose(self, run: RepairRun, task: Brief) -> Submission | None:
        run.count_attempt()
        self._rounds_left -= 1
        with activity("Looking for what can go"):
            answer = run.fixer.shrink(task)
        if not isinstance(answer, Proposal):
            self._rounds_left = 0
            return None
        return Submission(**vars(answer), author="fixer", claim=NoHarm(wanted_for="shrink"), purpose="shrink")


def _note_what_went(run: RepairRun) -> None:
    old, new = run.repair.start, run.repair.tip
    run.notes.append(f"SKILL.md: about {_tokens(old)} tokens before, {_tokens(new)} after.")
    removed = _removed_passages(old, new)
    if not removed:
        return
    try:
        for rule in uncovered(run.model, new.subject, removed):
            run.notes.append(f"Removed, and no case covers it: {rule}")
    except (OutOfBudget, UpperError) as error:
        run.notes.append(f"Could not list the removed rules that no case covers: {error}")


def _tokens(version: Version) -> int:
    return estimated_tokens(version.subject.files.text(SKILL_FILE) or "")


def _removed_passages(old: Version, new: Version) -> list[str]:
    """Return the lines of the old body that stand in no file now, even slightly reworded."""
    before, kept = _lines(old), _lines(new)
    # Only a new line can be a rewording: an old one that looks alike is another rule.
    written = sorted(kept - before)
    removed = []
    for line in dict.fromkeys(line.strip() for line in old.subject.skill.body.splitlines()):
        is_prose = any(map(str.isalpha, line)) and not line.startswith(("#", "```"))
        if is_prose and line not in kept and not difflib.get_close_matches(line, written, n=1, cutoff=0.85):
            removed.append(line)
    return removed


def _lines(version: Version) -> set[str]:
    return {line.strip() for file in version.subject.installed.values() for line in (file.text or "").splitlines()}
