"""Look for skills above and below a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import LITTER

_NEVER_SEARCHED = LITTER | {"node_modules", "site-packages"}


def is_skill(folder: Path) -> bool:
    return os.path.isfile(folder / SKILL_FILE)


def nearest_skill(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if is_skill(above)), None)


def repository_top(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if os.path.exists(above / ".git")), None)


def skills_below(top: Path) -> Iterator[Path]:
    return (file.parent for file in skill_files(top) if file.name == SKILL_FILE)


def skill_files(top: Path) -> Iterator[Path]:
    """In any spelling. A skill's own folders are not searched: a SKILL.md in there is a fixture or a template."""
    if is_skill(top):
        yield top / SKILL_FILE
        return
    for parent, names, files in os.walk(top):
        yield from (Path(parent, name) for name in sorted(files) if name != SKILL_FILE and name.lower() == "skill.md")
        folders = [Path(parent, name) for name in sorted(names) if name not in _NEVER_SEARCHED]
        skills = dict.fromkeys(filter(is_skill, folders))
        yield from (folder / SKILL_FILE for folder in skills)
        names[:] = [path.name for path in folders if path not in skills and not path.name.endswith("-workspace")]
