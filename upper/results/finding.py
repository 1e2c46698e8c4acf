"""A claim that a skill is wrong, and how far it got."""

from typing import Literal

from pydantic import BaseModel

Source = Literal["complaint", "session", "audit", "review"]
FindingState = Literal["fixed", "reproduced", "not_reproduced", "question"]
Harm = Literal["high", "medium", "low"]
WORST_FIRST: tuple[Harm, ...] = ("high", "medium", "low")


class Finding(BaseModel):
    summary: str
    source: Source
    basis: str = ""
    """Why the expected behaviour is right: the user's words, a line of the skill, or a crash."""
    state: FindingState
    test: str | None = None
    """The file that holds its reproduction, from the skill's folder."""
    case: str | None = None
    """The id of its eval case, when the reproduction is one."""
    file: str | None = None
    """Where the fault seems to lie."""
    harm: Harm | None = None
    """To the skill's user. Only an audit ranks its findings."""
    detail: str = ""
    """What was seen, or why nothing could be shown."""
    passes_now: bool = False
    """It is still `reproduced`, although its test passes: the repair is not proven."""

    @property
    def still_fails(self) -> bool:
        return self.state == "reproduced" and not self.passes_now
