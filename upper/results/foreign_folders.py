"""Which case and which side of a comparison a grading belongs to, as the folders above it say."""

import re
from pathlib import Path

from upper.results.trial import Configuration

_SIDES: dict[str, Configuration] = {
    "withskill": "with_skill",
    "withskills": "with_skill",
    "newskill": "with_skill",
    "with": "with_skill",
    "withoutskill": "without_skill",
    "withoutskills": "without_skill",
    "noskill": "without_skill",
    "oldskill": "without_skill",
    "without": "without_skill",
    "baseline": "without_skill",
}
_REPEAT = re.compile(r"(run|trial|attempt)[-_ ]?[0-9]+|run-.*", re.IGNORECASE)


def side_named(name: str) -> Configuration | None:
    """Return the side that a name stands for, however it is spelled: `with_skill`, `with-skill`, `WithSkill`."""
    return _SIDES.get(re.sub(r"[\s_-]", "", name).lower())


def run_folder(grading: Path) -> Path:
    """Return the folder of the one run that this file grades."""
    folder = grading.resolve().parent
    if folder.name == "outputs":
        return folder.parent
    return folder


def case_and_side(run: Path) -> tuple[Path, Configuration]:
    """Return the folder that is named after the case, and the side. Either may hold the other."""
    folder = run
    if _REPEAT.fullmatch(folder.name):
        folder = folder.parent
    side = side_named(folder.name)
    if side:
        return folder.parent, side
    return folder, side_named(folder.parent.name) or "with_skill"
