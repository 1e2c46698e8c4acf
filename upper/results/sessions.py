"""Past conversations, as `upper sessions` lists them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel


class Signal(BaseModel):
    """A sign that a use of the skill went wrong."""

    kind: Literal["script_failed", "refused", "interrupted", "corrected", "not_loaded"]
    quote: str


class Session(BaseModel):
    id: str
    agent: str
    started: datetime
    last_used: datetime
    """When it last used the skill, or if it never did, when the user last wrote."""
    used_skill: bool
    request: str
    """The one that `--session` would rebuild."""
    signals: list[Signal]


class Sessions(BaseModel):
    sessions: list[Session]
    """The latest first."""
    problems: list[str] = []
