"""OpenCode: one SQLite database for all conversations, or the file that `opencode export` prints."""

import os
import re
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.json import Decoder

from upper.sessions.events import (
    Conversation,
    Event,
    Interrupt,
    Outcome,
    Prompt,
    Reply,
    Step,
    announced_skill,
    with_subagents,
)
from upper.sessions.stores.jsonl import decoded, last_change
from upper.system.errors import UpperError
from upper.system.files import scratch_dir
from upper.system.text import read_text

# The database also holds the user's logins. Only these three tables are read.
_SESSIONS = "SELECT id, parent_id, directory FROM session"
_MESSAGES = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"
_LATEST = "SELECT session_id, max(time_created) FROM message GROUP BY session_id"
_LARGEST_EXPORT = 512 * 2**20
_WRITING_TOOLS = ("write", "edit", "multiedit", "apply_patch")
_WHOLE_FILE = re.compile(r"<content>\n(1: .*)\n\n\(End of file - total \d+ lines\)", re.DOTALL)
_LINE_NUMBER = re.compile(r"^\d+: ", re.MULTILINE)
_SKILL_FOOTER = re.compile(r"^Base directory for this skill:.*\n?(?:Relative paths in this skill.*\n?)?", re.MULTILINE)


class _Error(Struct):
    name: str = ""


class _Time(Struct):
    created: int = 0


class _Message(Struct):
    role: str
    time: _Time = field(default_factory=_Time)
    error: _Error | None = None
    summary: Any = None


class _Metadata(Struct):
    exit: int | None = None


class _State(Struct):
    status: str = ""
    input: dict[str, Any] = {}
    output: str = ""
    error: str = ""
    metadata: _Metadata = field(default_factory=_Metadata)


class _Part(Struct):
    type: str
    text: str = ""
    synthetic: bool = False
    tool: str = ""
    state: _State | None = None


class _ExportedMessage(Struct):
    info: _Message
    parts: list[_Part]


class _ExportedSession(Struct):
    id: str
    directory: str


class _Export(Struct):
    info: _ExportedSession
    messages: list[_ExportedMessage]


_MESSAGE = Decoder(_Message)
_PART = Decoder(_Part)


@contextmanager
def conversations(store: Path) -> Iterator[list[Conversation]]:
    """They can be read until the block ends."""
    store = store.parent / os.path.expanduser(os.environ.get("OPENCODE_DB") or store.name)
    if not store.is_file():
        yield []
        return
    with ExitStack() as stack:
        try:
            database = stack.enter_context(_read_only(store))
            found = _conversations_in(database)
        except sqlite3.Error as error:
            raise UpperError(f"cannot read OpenCode's conversations: {error}", store) from error
        yield found


def exported_in(path: Path) -> Conversation | None:
    export = decoded(read_text(path, _LARGEST_EXPORT).encode(), Decoder(_Export))
    if export is None:
        return None

    def events() -> Iterator[Event]:
        for message in export.messages:
            yield from _message_events(message.info, message.parts, export.info.directory)

    return Conversation(export.info.id, "opencode", last_change([path]), events)


@contextmanager
def _read_only(store: Path) -> Iterator[sqlite3.Connection]:
    """Even `mode=ro` alone would create or update the files beside a database in WAL mode."""
    log, index = Path(f"{store}-wal"), Path(f"{store}-shm")
    with ExitStack() as stack:
        if not log.exists():
            address = f"{store.as_uri()}?immutable=1"
        elif index.exists():
            address = f"{store.as_uri()}?mode=ro&readonly_shm=1"
        else:
            scratch = stack.enter_context(scratch_dir())
            shutil.copy(log, scratch)
            address = Path(shutil.copy(store, scratch)).as_uri()
        database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        database.text_factory = bytes
        yield database


def _conversations_in(database: sqlite3.Connection) -> list[Conversation]:
    latest = dict(database.execute(_LATEST))
    sessions = database.execute(_SESSIONS).fetchall()
    children: dict[bytes, list[str]] = defaultdict(list)
    for session, parent, _ in sessions:
        children[parent].append(session.decode())
    found = []
    for session, parent, directory in sessions:
        if parent is None:
            events = partial(_all_events, database, session.decode(), children[session], os.fsdecode(directory))
            found.append(Conversation(session.decode(), "opencode", latest.get(session, 0) / 1000, events))
    return found


def _all_events(database: sqlite3.Connection, session: str, subagents: Sequence[str], cwd: str) -> Iterator[Event]:
    return with_subagents(_events(database, session, cwd), [_events(database, child, cwd) for child in subagents])


def _events(database: sqlite3.Connection, session: str, cwd: str) -> Iterator[Event]:
    try:
        for message_id, created, data in database.execute(_MESSAGES, [session]):
            message = decoded(data, _MESSAGE)
            if message is None:
                continue
            message.time.created = created
            parts = [decoded(part, _PART) for (part,) in database.execute(_PARTS, [message_id.decode()])]
            yield from _message_events(message, [part for part in parts if part], cwd)
    except sqlite3.Error as error:
        raise UpperError(f"cannot read OpenCode's conversation {session}: {error}") from error


def _message_events(message: _Message, parts: Sequence[_Part], cwd: str) -> Iterator[Event]:
    time = datetime.fromtimestamp(message.time.created / 1000, UTC).isoformat(timespec="milliseconds")
    text = "\n".join(part.text for part in parts if part.type == "text" and not part.synthetic)
    if message.role == "user":
        yield from _prompt(time, text, cwd)
        return
    # A reply that is a summary comes from compaction.
    if message.summary is not True:
        yield Reply(time, text)
    for part in parts:
        if part.state:
            yield from _tool_events(time, part.tool, part.state, cwd)
    if message.error and message.error.name == "MessageAbortedError":
        yield Interrupt(time)


def _prompt(time: str, text: str, cwd: str) -> Iterator[Event]:
    """A skill that the user loads is stored as their message: its body, its folder, then what they typed."""
    skill = announced_skill(time, text)
    if skill:
        typed = _SKILL_FOOTER.split(text)[-1].strip()
        yield Prompt(time, f"/{skill.name} {typed}", cwd)
        yield skill
    elif text:
        yield Prompt(time, text, cwd)


def _tool_events(time: str, tool: str, state: _State, cwd: str) -> Iterator[Event]:
    if tool == "skill":
        skill = announced_skill(time, state.output)
        if skill:
            yield skill
    step = Step(time, tool, _outcome(state), state.output or state.error, cwd=str(state.input.get("workdir", cwd)))
    step.command = str(state.input.get("command", ""))
    step.path = str(state.input.get("filePath", ""))
    step.writes = tool in _WRITING_TOOLS
    if tool == "write":
        step.content = str(state.input.get("content", ""))
    elif tool == "read":
        whole = _WHOLE_FILE.search(state.output)
        if whole and "(line truncated" not in whole[1]:
            step.content = _LINE_NUMBER.sub("", whole[1]) + "\n"
    yield step


def _outcome(state: _State) -> Outcome:
    if state.status != "error":
        return "failed" if state.metadata.exit else "done"
    if "user rejected" in state.error:
        return "refused"
    if "aborted" in state.error:
        return "interrupted"
    # A command that ran is `completed`, whatever its exit code.
    return "blocked" if "command" in state.input else "failed"
