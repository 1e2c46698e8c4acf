"""Claude Code: a file of JSON lines for each conversation, in a folder for each project."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from upper.sessions.events import (
    Checkout,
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
from upper.sessions.stores.jsonl import decoded, last_change, records

_COMMAND_NAME = re.compile(r"<command-name>(.*?)</command-name>")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.DOTALL)
_LATEST_COMMIT = re.compile(r"Recent commits:\n([0-9a-f]{7,64}) ")
_WRITING_TOOLS = ("Write", "Edit", "MultiEdit")


class _Block(Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: "str | list[_Block] | None" = None
    is_error: bool | None = None


class _Message(Struct):
    model: str = ""
    content: str | list[_Block] = ""


class _Origin(Struct):
    kind: str = ""


class _Attachment(Struct):
    type: str = ""
    context: dict[str, Any] = {}
    content: Raw = Raw(b"null")


class _Record(Struct, rename="camel"):
    type: str
    timestamp: str = ""
    cwd: str = ""
    message: _Message = field(default_factory=_Message)
    attachment: _Attachment | None = None
    origin: _Origin | None = None
    prompt_source: str | None = None
    row_source: str | None = None
    is_meta: bool = False
    is_compact_summary: bool = False
    tool_use_result: Raw = Raw(b"null")
    tool_denial_kind: str | None = None
    tool_call_ended: str | None = None


class _File(Struct, rename="camel"):
    file_path: str
    content: str
    num_lines: int = 0
    total_lines: int = 0


class _FileRead(Struct):
    file: _File


_RECORD = Decoder(_Record)
_FILE_READ = Decoder(_FileRead)


def conversations(store: Path) -> Iterator[Conversation]:
    for path in store.glob("*/*.jsonl"):
        yield conversation_in(path)


def conversation_in(path: Path) -> Conversation:
    return Conversation(path.stem, "claude_code", last_change([path]), partial(_all_events, path))


def _all_events(path: Path) -> Iterator[Event]:
    subagents = sorted((path.with_suffix("") / "subagents").glob("agent-*.jsonl"))
    return with_subagents(_Reader().events(path), [_Reader().events(file) for file in subagents])


class _Reader:
    def __init__(self) -> None:
        self.calls: dict[str, _Block] = {}
        self.slash_command: Prompt | None = None

    def events(self, path: Path) -> Iterator[Event]:
        for record in records(path, _RECORD):
            if record.type == "assistant":
                yield from self._assistant(record)
            elif record.type == "user":
                yield from self._user(record)
            elif record.attachment:
                yield from _attached(record, record.attachment)

    def _assistant(self, record: _Record) -> Iterator[Event]:
        self.slash_command = None
        if record.message.model == "<synthetic>":
            return
        for block in _blocks(record.message.content):
            if block.type == "tool_use":
                self.calls[block.id] = block
            elif block.type == "text":
                yield Reply(record.timestamp, block.text)

    def _user(self, record: _Record) -> Iterator[Event]:
        for block in _blocks(record.message.content):
            if block.type == "tool_result" and block.tool_use_id in self.calls:
                yield _step(record, self.calls.pop(block.tool_use_id), block)
        text = _text(record.message.content)
        if not text or record.is_compact_summary:
            return
        if record.is_meta:
            yield from self._skill(record, text)
        elif text.startswith("[Request interrupted by user"):
            yield Interrupt(record.timestamp)
        elif text.startswith("<command-"):
            # A built-in command looks the same. Only what follows shows that it was a skill.
            self.slash_command = Prompt(record.timestamp, _as_typed(text), record.cwd)
        elif _is_typed(record, text):
            yield Prompt(record.timestamp, text, record.cwd)

    def _skill(self, record: _Record, text: str) -> Iterator[Event]:
        skill = announced_skill(record.timestamp, text)
        if skill is None:
            return
        if self.slash_command:
            yield self.slash_command
            self.slash_command = None
        yield skill


def _is_typed(record: _Record, text: str) -> bool:
    if record.origin:
        return record.origin.kind == "human"
    if record.prompt_source == "sdk":
        return True
    # Older versions mark nothing, but wrap what they add in tags.
    return record.row_source is None and not text.startswith("<")


def _as_typed(text: str) -> str:
    words = [*_COMMAND_NAME.findall(text), *_COMMAND_ARGUMENTS.findall(text)]
    return " ".join(words).strip()


def _step(record: _Record, call: _Block, result: _Block) -> Step:
    step = Step(record.timestamp, call.name, _outcome(record, result), _text(result.content), cwd=record.cwd)
    step.command = str(call.input.get("command", ""))
    step.path = str(call.input.get("file_path", ""))
    step.writes = call.name in _WRITING_TOOLS
    if call.name == "Write":
        step.content = str(call.input.get("content", ""))
    elif call.name == "Read":
        step.content = _whole_text(decoded(bytes(record.tool_use_result), _FILE_READ))
    return step


def _outcome(record: _Record, result: _Block) -> Outcome:
    if record.tool_call_ended == "stopped_during_run":
        return "interrupted"
    if record.tool_denial_kind == "user-rejected":
        return "refused"
    if not result.is_error:
        return "done"
    if _text(result.content).startswith("The user doesn't want to proceed"):
        return "refused"
    return "blocked" if record.tool_denial_kind else "failed"


def _attached(record: _Record, attachment: _Attachment) -> Iterator[Event]:
    if attachment.type == "session_context":
        for commit in _LATEST_COMMIT.findall(str(attachment.context.get("gitStatus"))):
            yield Checkout(record.timestamp, commit)
    elif attachment.type == "file":
        # The user named it with `@`.
        read = decoded(bytes(attachment.content), _FILE_READ)
        if read:
            yield Step(record.timestamp, "Read", "done", path=read.file.file_path, content=_whole_text(read))


def _whole_text(read: _FileRead | None) -> str | None:
    if read is None or read.file.num_lines < read.file.total_lines:
        return None
    return read.file.content


def _blocks(content: str | list[_Block] | None) -> list[_Block]:
    if isinstance(content, str):
        return [_Block("text", content)]
    return content or []


def _text(content: str | list[_Block] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.text for block in content or [] if block.type == "text")
