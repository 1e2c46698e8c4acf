"""The fixer for a fault that a script test shows. It hears at once whether its edits make the test pass."""

from collections.abc import Callable
from dataclasses import dataclass

from upper.models.protocol import Model
from upper.repair.fixers.investigating import investigate
from upper.repair.fixers.protocol import Brief, NoPatch, Proposal
from upper.repair.fixers.tools import FixerTools
from upper.results.finding import Finding
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import Snapshot
from upper.system.prompts import quote, render

_INLINE_CHARACTERS = 40_000
_SUSPECT_CHARACTERS = 80_000
"""The fixer has to read the file at fault anyway, so that one may be longer."""


@dataclass(frozen=True)
class Reproduced:
    finding: Finding
    user_words: str
    failure: str
    """What the test prints now."""
    failure_with: Callable[[Snapshot], str | None]
    """What it prints on other files. None if it passes there."""


class FindingFixer:
    def __init__(self, model: Model) -> None:
        self._model = model

    def mend(self, brief: Brief, reproduced: Reproduced) -> Proposal | NoPatch:
        def objection(files: Snapshot) -> str | None:
            failure = reproduced.failure_with(files)
            return f"Your edits are kept, but the test still fails.\n{quote(failure, 'output')}" if failure else None

        workbench = FixerTools(brief)
        workbench.shell.network = False  # The skill may be a stranger's, so its scripts run as its test does.
        inline = _files_to_send(brief.files, reproduced.finding)
        task = render("fixer/finding", brief=brief, reproduced=reproduced, inline=inline)
        return investigate(self._model, render("fixer/finding_system"), task, workbench, objection=objection)


def _files_to_send(files: Snapshot, finding: Finding) -> dict[str, str]:
    """Return the test, the file at fault, the others that the test or the finding names, and SKILL.md, as they fit."""
    test = str(finding.test)
    chosen = {test: files.text(test) or ""}
    mentions = f"{chosen[test]} {finding.detail}"
    named = [path for path in files if path.rpartition("/")[2] in mentions]
    room = _INLINE_CHARACTERS
    suspect = finding.file or SKILL_FILE
    for path in [suspect, *named, SKILL_FILE]:
        text = files.text(path)
        most = _SUSPECT_CHARACTERS if path == suspect else room
        if text and path not in chosen and len(text) <= most:
            chosen[path] = text
            room -= len(text)
    return chosen
