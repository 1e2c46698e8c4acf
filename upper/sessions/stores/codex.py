"""Codex: a file of JSON lines for each thread, subagents' threads included."""

import json
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from msgspec import Raw, Struct
from msgspec.json import Decoder

from upper.sessions.events import (
    Checkout,
    Conversation,
    Event,
    Interrupt,
    Outcome,
    Prompt,
    Reply,
    SkillLoad,
    Step,
    with_subagents,
)
from upper.sessions.stores.jsonl import decoded, last_change, records

_NAMED_SKILL = re.compile(r"<skill>\s*<name>(.*?)</name>\s*<path>(.*?)</path>")
_SKILL_FILE = re.compile(r"[^\s'\"=;&|<>]*SKILL\.md")
_PRINTS_ONE_FILE = re.compile(r"""cat (?:-- )?(?:'([^']+)'|"([^"$]+)"|([^\s'"$*;&|<>-][^\s'"$*;&|<>]*))""")
_CUT_SHORT = re.compile(r"\d+ (?:tokens|chars|bytes) (?:truncated|omitted)|omitted \d+ of \d+ lines")
_EXIT_CODE = re.compile(r'(?:exited with code|Exit code:|"exit_code":) ?(-?\d+)')
_OUTCOMES: dict[str, Outcome] = {"failed": "failed", "declined": "refused"}


class _Part(Struct):
    text: str = ""


class _ParsedCommand(Struct):
    type: str = ""
    path: str | None = None


class _Item(Struct):
    type: str
    content: list[_Part] = []
    command: list[str] = []
    parsed_cmd: list[_ParsedCommand] = []
    cwd: str = ""
    status: str = ""
    exit_code: int | None = None
    aggregated_output: str | None = None
    changes: dict[str, Any] = {}
    tool: str = ""


class _Git(Struct):
    commit_hash: str | None = None


class _Payload(Struct):
    type: str = ""
    id: str | None = None
    parent_thread_id: str | None = None
    cwd: str = ""
    git: _Git | None = None
    item: _Item | None = None
    role: str = ""
    content: list[_Part] | None = None
    reason: str | None = None
    message: str = ""
    call_id: str | None = None
    arguments: str = ""
    output: Raw = Raw(b"null")


class _Record(Struct):
    type: str
    payload: _Payload
    timestamp: str = ""


class _ShellArguments(Struct):
    cmd: str = ""
    command: str | list[str] = ""


_RECORD = Decoder(_Record)
_SHELL_ARGUMENTS = Decoder(_ShellArguments)


def conversations(store: Path) -> Iterator[Conversation]:
    threads: dict[str, Path] = {}
    children: dict[str, list[Path]] = defaultdict(list)
    for folder in (store, store.with_name("archived_sessions")):
        for path in folder.rglob("rollout-*.jsonl*"):
            header = _header(path)
            if header.parent_thread_id:
                children[header.parent_thread_id].append(path)
            else:
                threads[header.id or path.stem] = path
    for thread, path in threads.items():
        yield _conversation(thread, path, children[thread])


def conversation_in(path: Path) -> Conversation:
    return _conversation(_header(path).id or path.stem, path, [])


def _conversation(thread: str, path: Path, subagents: Sequence[Path]) -> Conversation:
    return Conversation(thread, "codex", last_change([path]), partial(_all_events, path, subagents))


def _header(path: Path) -> _Payload:
    for record in records(path, _RECORD):
        if record.type == "session_meta":
            return record.payload
        break
    return _Payload()


def _all_events(path: Path, subagents: Sequence[Path]) -> Iterator[Event]:
    return with_subagents(_Reader().events(path), [_Reader().events(file) for file in subagents])


class _Reader:
    def __init__(self) -> None:
        self.cwd = ""
        # Files of older versions have no items, so their steps come from what the model was sent.
        self.has_items = False
        self.commands: dict[str | None, str] = {}

    def events(self, path: Path) -> Iterator[Event]:
        for record in records(path, _RECORD):
            time, payload = record.timestamp, record.payload
            if record.type in ("session_meta", "turn_context"):
                self.cwd = payload.cwd or self.cwd
                if payload.git and payload.git.commit_hash:
                    yield Checkout(time, payload.git.commit_hash)
            elif payload.type == "item_completed" and payload.item:
                self.has_items |= payload.item.type == "UserMessage"
                yield from self._item(time, payload.item)
            elif payload.type == "turn_aborted" and payload.reason == "interrupted":
                yield Interrupt(time)
            elif payload.type == "message" and payload.role == "user":
                yield from _named_skill(time, _text(payload.content or []))
            elif not self.has_items:
                yield from self._older(time, payload)

    def _item(self, time: str, item: _Item) -> Iterator[Event]:
        outcome = _OUTCOMES.get(item.status, "done")
        if item.type == "UserMessage":
            yield Prompt(time, _text(item.content), self.cwd)
        elif item.type == "AgentMessage":
            yield Reply(time, _text(item.content))
        elif item.type == "McpToolCall":
            yield Step(time, item.tool, outcome)
        elif item.type == "FileChange":
            for path, change in item.changes.items():
                step = Step(time, "apply_patch", outcome, path=path, cwd=self.cwd, writes=True)
                if isinstance(change, dict) and change.get("type") == "add":
                    step.content = str(change.get("content", ""))
                yield step
        elif item.type == "CommandExecution":
            if item.exit_code and outcome == "done":
                outcome = "failed"
            cwd = unquote(item.cwd.removeprefix("file://")) or self.cwd
            step = Step(time, "shell", outcome, item.aggregated_output or "", _script(item.command), cwd=cwd)
            read = [part.path for part in item.parsed_cmd if part.type == "read" and part.path]
            yield from _ran(step, read)

    def _older(self, time: str, payload: _Payload) -> Iterator[Event]:
        if payload.type == "user_message":
            yield Prompt(time, payload.message, self.cwd)
        elif payload.type == "agent_message":
            yield Reply(time, payload.message)
        elif payload.type == "function_call":
            arguments = decoded(payload.arguments.encode(), _SHELL_ARGUMENTS) or _ShellArguments()
            self.commands[payload.call_id] = _script(arguments.cmd or arguments.command)
        elif payload.type == "function_call_output" and self.commands.get(payload.call_id):
            result = str(json.loads(bytes(payload.output)))
            code = _EXIT_CODE.search(result)
            step = Step(time, "shell", "done", result.split("Output:\n", 1)[-1], cwd=self.cwd)
            step.command = self.commands.pop(payload.call_id)
            if code and code[1] != "0":
                step.outcome = "failed"
            yield from _ran(step, [])


def _ran(step: Step, read: list[str]) -> Iterator[Event]:
    """A command, after the skills that it loaded. Codex has no tool for reading: it runs `cat` or `sed`."""
    # Codex does not name what a chain of commands read, but the frontmatter in the output shows it.
    if not read and "SKILL.md" in step.command and "\ndescription:" in step.output:
        read = _SKILL_FILE.findall(step.command)
    for path in read:
        folder, name = posixpath.split(posixpath.normpath(posixpath.join(step.cwd, path)))
        if name == "SKILL.md" and (step.outcome == "done" or "\ndescription:" in step.output):
            yield SkillLoad(step.time, posixpath.basename(folder), folder, step.output, by_reading=True)
    printed = _PRINTS_ONE_FILE.fullmatch(step.command)
    if printed and step.outcome == "done":
        step.path = printed[1] or printed[2] or printed[3]
        if not _CUT_SHORT.search(step.output):
            step.content = step.output
    elif len(read) == 1:
        step.path = read[0]
    yield step


def _named_skill(time: str, text: str) -> Iterator[Event]:
    found = _NAMED_SKILL.match(text)
    if found:
        yield SkillLoad(time, found[1], posixpath.dirname(found[2]), text)


def _script(command: str | list[str]) -> str:
    """The command without the shell that ran it."""
    if isinstance(command, str):
        return command
    if len(command) == 3 and command[1] in ("-c", "-lc"):
        return command[2]
    return shlex.join(command)


def _text(parts: list[_Part]) -> str:
    return "\n".join(part.text for part in parts if part.text)
