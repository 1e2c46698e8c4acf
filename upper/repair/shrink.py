"""Make SKILL.md shorter, keeping only the cuts that harm no case."""

import difflib
from collections.abc import Callable

from upper.author.coverage import uncovered
from upper.models.protocol import Model
from upper.repair.briefing import brief_for
from upper.repair.decide import submit
from upper.repair.fixers import fixer_for
from upper.repair.fixers.protocol import Proposal
from upper.repair.version import Version
from upper.repair.work import Work
from upper.skill.model import SKILL_FILE
from upper.system.events import activity
from upper.system.text import estimated_tokens

_ROUNDS = 3


def shrink(work: Work, model: Model, count_attempt: Callable[[], None]) -> None:
    fixer = fixer_for(model)
    for _ in range(_ROUNDS):
        count_attempt()
        with activity("Looking for what can go"):
            answer = fixer.shrink(brief_for(work, [], None))
        if not isinstance(answer, Proposal):
            return
        files = work.repair.without_ignored(answer.files)
        submit(work, files, purpose="shrink", summary=answer.summary, cause=answer.cause, evidence=answer.evidence)


def shrink_notes(work: Work, model: Model) -> list[str]:
    old, new = work.repair.start, work.repair.tip
    before, after = (estimated_tokens(version.subject.files.text(SKILL_FILE) or "") for version in (old, new))
    notes = [f"SKILL.md: about {before} tokens before, {after} after."]
    if removed := _removed_passages(old, new):
        notes += [f"Removed, and no case covers it: {rule}" for rule in uncovered(model, new.subject, removed)]
    return notes


def _removed_passages(old: Version, new: Version) -> list[str]:
    """Lines of the old body that stand in no file now, even slightly reworded."""
    kept = [line.strip() for file in new.subject.installed.values() for line in (file.text or "").splitlines()]
    lines = dict.fromkeys(line.strip() for line in old.subject.skill.body.splitlines())
    gone = [
        line for line in lines if any(map(str.isalpha, line)) and not line.startswith(("#", "```")) and line not in kept
    ]
    # Only a new line can be a rewording: an old one that looks alike is another rule.
    before = {line.strip() for file in old.subject.installed.values() for line in (file.text or "").splitlines()}
    written = [line for line in kept if line not in before]
    return [line for line in gone if not difflib.get_close_matches(line, written, n=1, cutoff=0.85)]
