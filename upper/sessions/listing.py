"""List the past conversations that used a skill."""

import os
import re
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from upper.results.sessions import Session, Sessions, Signal
from upper.sessions.episodes import Episode, episodes_of, more_telling
from upper.sessions.events import Conversation
from upper.sessions.secrets import mask_secrets
from upper.sessions.stores.find import open_stores
from upper.sessions.turns import UNKNOWN_TIME, turns_of
from upper.sessions.usage import SoughtSkill
from upper.skill.find import find_skill
from upper.system.errors import UpperError
from upper.system.files import SCRATCH_PREFIX
from upper.system.secrets import known_secrets
from upper.system.text import clip

_LONGEST_QUOTE = 400
_MOST_SIGNALS = 10
_AGO = re.compile(r"(\d{1,4}) *(m|min|minutes?|h|hours?|d|days?|w|weeks?)(?: ago)?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_BACK = {"today": 0, "yesterday": 1}


def list_sessions(
    skill: Path | None, *, agent: str | None = None, since: str | None = None, every: bool = False
) -> Sessions:
    """`skill` is a path or a name. With none, and no skill nearby, any skill counts.

    With `every`, conversations that did not use the skill are listed too.
    """
    cutoff = UNKNOWN_TIME if since is None else parse_since(since)
    only_a_name = skill is not None and len(skill.parts) == 1 and not os.path.exists(os.path.expanduser(skill))
    sought = SoughtSkill(frozenset({str(skill)})) if only_a_name else _skill_at(skill)
    found = []
    with open_stores(agent) as stores:
        for conversation in stores.conversations:
            if conversation.changed < cutoff.timestamp():
                break
            session = summarise(conversation, sought)
            if session and session.last_used >= cutoff and (session.used_skill or every):
                found.append(session)
    if only_a_name and not found and since is None and agent is None:
        raise UpperError("no such file or folder, and no conversation used a skill of this name", skill)
    found.sort(key=lambda session: session.last_used, reverse=True)
    return Sessions(sessions=found, problems=stores.problems)


def summarise(conversation: Conversation, skill: SoughtSkill) -> Session | None:
    """None for an empty conversation, and for one of upper's own trials."""
    started = last_used = UNKNOWN_TIME
    chosen: Episode | None = None
    signals: list[Signal] = []
    for episode in episodes_of(turns_of(conversation.events()), skill):
        if chosen is None:
            if _is_trial(episode.turns[0].cwd):
                return None
            started = episode.turns[0].time
        chosen = more_telling(chosen, episode)
        if episode.used_skill or not chosen.used_skill:
            last_used = episode.turns[-1].time
        for signal in episode.signals:
            if signal not in signals:
                signals = [*signals[1 - _MOST_SIGNALS :], signal]
    if chosen is None:
        return None
    secrets = known_secrets()
    return Session(
        id=conversation.id,
        agent=conversation.agent,
        started=started,
        last_used=last_used,
        used_skill=chosen.used_skill,
        request=_quoted(chosen.turns[0].request, secrets),
        signals=[Signal(kind=signal.kind, quote=_quoted(signal.quote, secrets)) for signal in signals],
    )


def parse_since(text: str) -> datetime:
    """A date, a time, or how long ago. Without a time zone it is local time."""
    now = datetime.now().astimezone()
    word = text.strip().lower()
    if word in _DAYS_BACK:
        return now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=_DAYS_BACK[word])
    ago = _AGO.fullmatch(word)
    if ago:
        return now - timedelta(**{_UNITS[ago[2][0]]: int(ago[1])})
    try:
        return datetime.fromisoformat(text.strip()).astimezone()
    except (ValueError, OverflowError) as error:
        raise UpperError(
            f"--since takes a date such as 2026-03-31, an age such as 12h, 3d or 2w, today or yesterday; not {text!r}"
        ) from error


def _skill_at(path: Path | None) -> SoughtSkill:
    try:
        root = find_skill(path).root
    except UpperError:
        if path is not None:
            raise
        return SoughtSkill()
    return SoughtSkill.at(root)


def _is_trial(cwd: str) -> bool:
    scratch = re.escape(os.path.realpath(tempfile.gettempdir()))
    return bool(re.match(rf"{scratch}/(?:upper-\w{{8}}(?:/|$)|{SCRATCH_PREFIX})", cwd))


def _quoted(text: str, secrets: list[str]) -> str:
    return clip(mask_secrets(text, secrets), _LONGEST_QUOTE)
