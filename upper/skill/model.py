"""What a SKILL.md says."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from upper.system.errors import Problem

SKILL_FILE = "SKILL.md"


class Skill(BaseModel):
    """Read leniently: `problems` lists what a strict host would reject or cut short."""

    model_config = ConfigDict(frozen=True)

    name: str
    """The frontmatter's name if it can name a folder, else the folder's."""
    description: str = ""
    frontmatter: dict[str, Any] = {}
    body: str = ""
    body_line: int = 1
    problems: list[Problem] = []
