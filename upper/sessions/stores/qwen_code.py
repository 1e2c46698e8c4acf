"""Qwen Code: a file of JSON lines for each conversation, in a folder for each project."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.json import Decoder

from upper.sessions.events import Conversation, Event, Outcome, Prompt, Reply, Step, announced_skill, with_subagents
from upper.sessions.stores.jsonl import last_change, records

_SKILL_ARGUMENTS = re.compile(r"<skill-args>(.*?)</skill-args>", re.DOTALL)
_WRITING_TOOLS = ("write_file", "edit", "replace")
_PART_OF_A_FILE = ("Showing lines ", "[File content truncated", "Tool output was too large")


class _Function(Struct):
    """A call or its response."""

    id: str = ""
    name: str = ""
    args: dict[str, Any] = {}
    response: dict[str, Any] = {}


class _Part(Struct, rename="camel"):
    text: str = ""
    thought: bool = False
    function_call: _Function | None = None
    function_response: _Function | None = None


class _Message(Struct):
    parts: list[_Part] = []


class _Result(Struct, rename="camel"):
    status: str = ""
    execution_status: str = ""


class _SystemPayload(Struct, rename="camel"):
    raw_command: str = ""
    sent_to_model: bool = False


class _Record(Struct, rename="camel"):
    type: str
    timestamp: str = ""
    cwd: str = ""
    provenance: str = "real_user"
    message: _Message = field(default_factory=_Message)
    tool_call_result: _Result = field(default_factory=_Result)
    system_payload: _SystemPayload | None = None


_RECORD = Decoder(_Record)


def conversations(store: Path) -> Iterator[Conversation]:
    for path in store.glob("*/chats/*.jsonl"):
        yield conversation_in(path)


def conversation_in(path: Path) -> Conversation:
    return Conversation(path.stem, "qwen_code", last_change([path]), partial(_all_events, path))


def _all_events(path: Path) -> Iterator[Event]:
    subagents = sorted((path.parent.parent / "subagents" / path.stem).glob("agent-*.jsonl"))
    return with_subagents(_events(path), map(_events, subagents))


def _events(path: Path) -> Iterator[Event]:
    calls: dict[str, _Function] = {}
    slash_command = ""
    for record in records(path, _RECORD):
        if record.system_payload and record.system_payload.sent_to_model:
            slash_command = record.system_payload.raw_command
        elif record.type == "user" and record.provenance == "real_user":
            yield from _prompt(record, slash_command)
            slash_command = ""
        elif record.type == "assistant":
            yield Reply(record.timestamp, _text(record))
        for part in record.message.parts:
            if part.function_call:
                calls[part.function_call.id] = part.function_call
            elif part.function_response and part.function_response.id in calls:
                yield from _result(record, calls.pop(part.function_response.id), part.function_response)


def _prompt(record: _Record, slash_command: str) -> Iterator[Event]:
    """After a slash command, the record holds the skill in place of what was typed."""
    text = _text(record)
    skill = announced_skill(record.timestamp, text)
    if skill is None:
        yield Prompt(record.timestamp, slash_command or text, record.cwd)
        return
    # Without a terminal there is no record of the command, only its arguments after the skill.
    typed = " ".join([f"/{skill.name}", *_SKILL_ARGUMENTS.findall(text)[-1:]])
    yield Prompt(record.timestamp, slash_command or typed, record.cwd)
    yield skill


def _result(record: _Record, call: _Function, result: _Function) -> Iterator[Event]:
    output = str(result.response.get("output") or result.response.get("error") or "")
    if call.name == "skill":
        skill = announced_skill(record.timestamp, output)
        if skill:
            yield skill
    step = Step(record.timestamp, call.name, _outcome(record.tool_call_result), output, cwd=record.cwd)
    step.command = str(call.args.get("command", ""))
    step.path = str(call.args.get("file_path") or call.args.get("absolute_path") or "")
    step.writes = call.name in _WRITING_TOOLS
    if step.command and "\nOutput: " in output:
        step.output = output.partition("\nOutput: ")[2].rsplit("\nError: ", 1)[0]
    elif call.name == "write_file":
        step.content = str(call.args.get("content", ""))
    elif call.name == "read_file" and step.outcome == "done" and not output.lstrip().startswith(_PART_OF_A_FILE):
        step.content = output
    yield step


def _outcome(result: _Result) -> Outcome:
    started = result.execution_status != "not_started"
    if result.status == "cancelled":
        return "interrupted" if started else "refused"
    if result.status == "error":
        return "failed" if started else "blocked"
    return "done"


def _text(record: _Record) -> str:
    return "".join(part.text for part in record.message.parts if not part.thought)
