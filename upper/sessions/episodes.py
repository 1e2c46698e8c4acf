"""Cut a conversation into episodes: a request that used the skill, and the user's corrections of the answer."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from upper.results.sessions import Signal
from upper.sessions.events import SkillLoad
from upper.sessions.signals import corrects, signals_in
from upper.sessions.turns import Turn
from upper.sessions.usage import SoughtSkill, Usage

_EARLIER_TURNS = 3
_MOST_CORRECTIONS = 5


@dataclass
class Episode:
    turns: list[Turn]
    """The request, then each correction."""
    earlier: list[Turn]
    used_skill: bool = False
    skill: SkillLoad | None = None
    signals: list[Signal] = field(default_factory=list)
    next_message: str | None = None
    """What the user said afterwards. It does not read like a correction, but a model may see one in it."""

    @property
    def loaded_in_time(self) -> bool:
        """Whether the agent had the skill when it first answered the request."""
        return self.used_skill and all(signal.kind != "not_loaded" for signal in self.signals)

    @property
    def corrections(self) -> list[str]:
        return [turn.request for turn in self.turns[1:]]


def episodes_of(turns: Iterable[Turn], skill: SoughtSkill) -> Iterator[Episode]:
    """Every episode, with or without the skill. Only those with it have signals."""
    usage = Usage(skill)
    earlier: deque[Turn] = deque(maxlen=_EARLIER_TURNS)
    episode: Episode | None = None
    for turn in turns:
        if episode and _continues(episode, turn):
            episode.turns.append(turn)
            if episode.used_skill:
                episode.signals.append(Signal(kind="corrected", quote=turn.request))
        else:
            if episode:
                episode.next_message = turn.request
                yield episode
            episode = Episode([turn], list(earlier))
        _take_in(episode, turn, usage)
        earlier.append(turn)
    if episode:
        yield episode


def _continues(episode: Episode, turn: Turn) -> bool:
    return len(episode.turns) <= _MOST_CORRECTIONS and corrects(turn.request, episode.turns[-1])


def _take_in(episode: Episode, turn: Turn, usage: Usage) -> None:
    loaded_before = usage.loaded is not None
    uses = usage.follow(turn)
    if uses and not episode.used_skill and len(episode.turns) > 1:
        # The skill was used only once the user had complained.
        episode.signals.append(Signal(kind="corrected" if loaded_before else "not_loaded", quote=turn.request))
    episode.used_skill |= uses
    episode.skill = usage.loaded
    if episode.used_skill:
        episode.signals += signals_in(turn, usage)


def more_telling(earlier: Episode | None, later: Episode) -> Episode:
    """The later episode, unless the earlier one shows more of what went wrong with the skill."""
    if earlier is None or _weight(later) >= _weight(earlier):
        return later
    return earlier


def _weight(episode: Episode) -> tuple[bool, bool, bool]:
    corrected = len(episode.turns) > 1
    worked = any(turn.steps for turn in episode.turns)
    if episode.used_skill:
        return True, bool(episode.signals), True
    # Where the skill never loaded, a closing "thanks" is not the request.
    return False, corrected, worked or not episode.earlier
