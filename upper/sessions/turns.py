"""Group a conversation's events into turns, keeping only as much of each as a repair can use."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from upper.sessions.events import Checkout, Event, Interrupt, Prompt, Reply, SkillLoad, Step
from upper.system.text import clip

LARGEST_FILE = 2**20
_LONGEST_TEXT = 20_000
_MOST_STEPS = 300
_FILE_CHARACTERS = 4 * LARGEST_FILE
UNKNOWN_TIME = datetime.fromtimestamp(0, UTC)


@dataclass
class Turn:
    """One message of the user, and all that the agent did about it."""

    request: str
    time: datetime
    cwd: str
    commit: str | None
    skills: list[SkillLoad] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    reply: str = ""
    interrupted: bool = False
    _file_characters: int = 0

    @property
    def stopped(self) -> bool:
        """Whether the user cut it short."""
        return self.interrupted or any(step.outcome in ("refused", "interrupted") for step in self.steps)

    @property
    def answered(self) -> bool:
        return bool(self.reply or self.steps or self.skills)

    def add(self, event: Event) -> None:
        if isinstance(event, Step):
            self._add_step(event)
        elif isinstance(event, Reply) and event.text.strip():
            self.reply = clip(event.text.strip(), _LONGEST_TEXT)
        elif isinstance(event, SkillLoad) and all(event.folder != known.folder for known in self.skills):
            self.skills.append(event)
        elif isinstance(event, Interrupt):
            self.interrupted = True

    def _add_step(self, step: Step) -> None:
        step.cwd = step.cwd or self.cwd
        step.output = clip(step.output, _LONGEST_TEXT)
        step.command = clip(step.command, _LONGEST_TEXT)
        if step.path:
            step.path = posixpath.normpath(posixpath.join(step.cwd, step.path))
        if step.content is not None:
            if len(step.content) > min(LARGEST_FILE, _FILE_CHARACTERS - self._file_characters):
                step.content = None
            self._file_characters += len(step.content or "")
        if len(self.steps) == _MOST_STEPS:
            self._drop_a_step()
        self.steps.append(step)

    def _drop_a_step(self) -> None:
        """The first steps show the inputs, and those that went wrong show the fault. Another goes if it can."""
        middle = _MOST_STEPS // 2
        for index in range(middle, _MOST_STEPS):
            if self.steps[index].outcome == "done":
                del self.steps[index]
                return
        del self.steps[middle]


def turns_of(events: Iterable[Event]) -> Iterator[Turn]:
    """One at a time, so that a long conversation is never held whole."""
    turn: Turn | None = None
    commit: str | None = None
    for event in events:
        if isinstance(event, Prompt):
            # A message with no answer was taken back, and typed again.
            if turn and turn.answered:
                yield turn
            turn = Turn(clip(event.text.strip(), _LONGEST_TEXT), _parsed(event.time), event.cwd, commit)
        elif isinstance(event, Checkout):
            commit = event.commit
            if turn and turn.commit is None:
                turn.commit = commit
        elif turn:
            turn.add(event)
    if turn:
        yield turn


def _parsed(time: str) -> datetime:
    try:
        return datetime.fromisoformat(time).astimezone(UTC)
    except (ValueError, OverflowError):
        return UNKNOWN_TIME
