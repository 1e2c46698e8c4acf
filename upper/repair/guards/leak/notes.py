"""Tell the files that are written for a skill's developers from those that an agent is sent to."""

import re
from pathlib import PurePosixPath

from upper.repair.git.links import skill_text
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import Snapshot
from upper.skill.syntax import language_of

_FOR_THE_AGENT = re.compile(r"(?:references?|assets|templates|prompts|examples|scripts|rules|evals)/")
_PROGRAMS = ("Python", "shell", "JavaScript")


def developer_notes(files: Snapshot) -> set[str]:
    """A README, a changelog, a manifest or the like, unless the instructions name it or its folder."""
    instructions = [skill_text(files) or ""]
    candidates = []
    for path, file in files.items():
        if _FOR_THE_AGENT.match(path):
            if path.endswith(".md") and not path.startswith("evals/"):
                instructions.append(file.text or "")
        elif path != SKILL_FILE and language_of(path, file.text or "") not in _PROGRAMS:
            candidates.append(path)
    everything = "\n".join(instructions)
    return {path for path in candidates if not _is_named(path, everything)}


def _is_named(path: str, instructions: str) -> bool:
    """In a sentence or a link. A line of a tree only shows that the file is there."""
    place = PurePosixPath(path)
    names = [re.escape(place.name)]
    if place.parent.name:
        names.append(rf"{re.escape(place.parent.name)}/(?![\w.])")
    return bool(re.search(rf"(?<![\w-])(?<!── )(?:{'|'.join(names)})", instructions))
