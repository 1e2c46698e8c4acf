"""From what follows `--session` to one conversation."""

import os
from collections.abc import Sequence
from pathlib import Path

from upper.results.sessions import Session
from upper.sessions.events import Conversation
from upper.sessions.listing import summarise
from upper.sessions.stores.find import Stores
from upper.sessions.usage import SoughtSkill
from upper.system.errors import UpperError

LAST = "last"
_SHORTEST_ID = 4
_CHOICES_SHOWN = 5


def named_file(session: str) -> Path | None:
    """The file that `session` names, or None if it is an id or `last`."""
    if session == LAST:
        return None
    path = Path(os.path.expanduser(session)).absolute()
    if path.is_file():
        return path
    if "/" in session or session.endswith((".jsonl", ".json", ".zst")):
        raise UpperError("--session: no such file", session)
    return None


def stored_conversation(session: str, stores: Stores, skill: SoughtSkill) -> Conversation:
    """The one with this id or start of an id, or for `last`, the one that `upper sessions` lists first."""
    if session == LAST:
        matches = _latest_with(skill, stores.conversations)
        missing = "no stored conversation used this skill; `upper sessions --all` lists those that did not"
    else:
        matches = _with_id(session.strip(), stores.conversations)
        missing = f"no stored conversation has the id {session!r}; `upper sessions` lists them"
    if not matches:
        raise UpperError("; ".join([f"--session: {missing}", *stores.problems]))
    ids = sorted({match.id for match in matches})
    if len(ids) > 1:
        raise UpperError(f"--session: {len(ids)} ids start with {session!r}: {', '.join(ids[:_CHOICES_SHOWN])}")
    return matches[0]


def _with_id(start: str, conversations: Sequence[Conversation]) -> list[Conversation]:
    exact = [conversation for conversation in conversations if conversation.id == start]
    if exact or len(start) < _SHORTEST_ID:
        return exact
    return [conversation for conversation in conversations if conversation.id.startswith(start)]


def _latest_with(skill: SoughtSkill, conversations: Sequence[Conversation]) -> list[Conversation]:
    latest: Session | None = None
    found = []
    for conversation in conversations:
        # The rest are older still, and need not be read.
        if latest and conversation.changed < latest.last_used.timestamp():
            break
        session = summarise(conversation, skill)
        if session and session.used_skill and (latest is None or session.last_used > latest.last_used):
            latest = session
            found = [conversation]
    return found
