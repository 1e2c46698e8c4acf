"""What happens in a conversation, whichever agent stored it."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

Outcome = Literal["done", "failed", "blocked", "refused", "interrupted"]
"""A step is blocked by a setting, and refused by the user."""
_SKILL_FOLDER = re.compile(r"^Base directory for this skill: *(?:file://)?(.+)$", re.MULTILINE)


@dataclass(slots=True)
class Event:
    time: str
    """ISO 8601 in UTC, as the stores have it, so that times sort as text."""


@dataclass(slots=True)
class Prompt(Event):
    """What the user typed."""

    text: str
    cwd: str


@dataclass(slots=True)
class Reply(Event):
    text: str


@dataclass(slots=True)
class SkillLoad(Event):
    name: str
    folder: str
    text: str
    """Holds the skill's instructions as they were then."""
    by_reading: bool = False
    """The agent read SKILL.md as a file, which it also does to edit it."""


@dataclass(slots=True)
class Step(Event):
    """A tool call with its result."""

    tool: str
    outcome: Outcome
    output: str = ""
    command: str = ""
    path: str = ""
    cwd: str = ""
    writes: bool = False
    content: str | None = None
    """The whole text of the file at `path`, if the step read or wrote all of it."""


@dataclass(slots=True)
class Interrupt(Event):
    """The user stopped the agent."""


@dataclass(slots=True)
class Checkout(Event):
    """The commit that was checked out."""

    commit: str


@dataclass(frozen=True)
class Conversation:
    """A stored conversation that has not been read yet."""

    id: str
    agent: str
    changed: float
    """Nothing in it is later than this, in seconds since 1970."""
    events: Callable[[], Iterator[Event]]


def announced_skill(time: str, text: str) -> SkillLoad | None:
    """The skill in a text that names its base directory, as three of the agents write it."""
    found = _SKILL_FOLDER.search(text)
    if not found:
        return None
    folder = found[1].strip().rstrip("/")
    return SkillLoad(time, folder.rpartition("/")[2], folder, text)


def with_subagents(main: Iterator[Event], subagents: Iterable[Iterator[Event]]) -> Iterator[Event]:
    """The main events, with what subagents did put in by time. What a subagent is told is not the user's word."""
    work = [_work_of(events) for events in subagents]
    if not work:
        return main
    return heapq.merge(main, *work, key=lambda event: event.time)


def _work_of(events: Iterator[Event]) -> Iterator[Event]:
    for event in events:
        if isinstance(event, Step | SkillLoad):
            yield event
