"""Read Codex's own record of a conversation, which it calls a rollout.

The events that Codex prints leave out much: subagents, a command's folder, the commands that it refused or that
its sandbox stopped, the model, and the tokens of each request.
"""

import json
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from upper.engines.denials import BLOCKED_WRITE
from upper.engines.stream import ModelRequest, call_entry, result_entry
from upper.models.agents.codex import codex_usage
from upper.models.agents.events import Json
from upper.suite.tool_names import without_shell
from upper.suite.transcript import Entry

_CALLS = ("function_call", "custom_tool_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_TOOL_ITEMS = ("CommandExecution", "McpToolCall", "FileChange", "WebSearch")
_SUCCEEDED = re.compile(r"^Process (?:exited with code 0$|running with)", re.MULTILINE)
_REJECTED = re.compile(r'^(\S+) ERROR .*?exec_command failed: \w+ \{ message: (".*") \}$', re.MULTILINE)
_SCRIPTED_COMMAND = re.compile(r"""exec_command\(\s*\{[^{}]*?\bcmd["']?\s*:\s*(["'`])((?:\\.|(?!\1).)*)\1""", re.DOTALL)


@dataclass
class Turn:
    """What the rollouts gained in one run of Codex."""

    steps: list[tuple[str, list[Entry]]] = field(default_factory=list)
    """Each with its time, by which the subagents' steps fall into place."""
    requests: list[ModelRequest] = field(default_factory=list)
    model: str | None = None
    version: str | None = None
    is_readable: bool = False
    """Older versions of Codex write other records."""
    unrun: list[str] = field(default_factory=list)
    """The commands that have an entry, although Codex reported no run of them."""

    @property
    def entries(self) -> list[Entry]:
        entries = []
        for _, step in sorted(self.steps, key=lambda step: step[0]):
            entries += step
        return entries

    def add_call(self, time: str, call_id: str, name: str, given: dict[str, Any], output: str, failed: bool) -> None:
        self.steps.append((time, [call_entry(call_id, name, given), result_entry(call_id, output, failed)]))


class Rollouts:
    """Those of one conversation and of its subagents."""

    def __init__(self, home: Path, workspace: Path) -> None:
        self._home = home
        self._workspace = workspace
        self._lines_read: dict[str, int] = {}
        self._subagents: list[str] = []
        self._reported_early: set[str] = set()
        """Calls whose command was still running when its turn ended."""

    def read_turn(self, thread_id: str, stderr: str) -> Turn:
        turn = Turn()
        self._read_thread(thread_id, turn, is_main=True)
        # The list grows while it is read, as subagents start others.
        for subagent in self._subagents:
            self._read_thread(subagent, turn, is_main=False)
        _add_rejected(turn, stderr)
        return turn

    def _new_records(self, thread_id: str, turn: Turn) -> list[Json]:
        if not re.fullmatch(r"[\w-]+", thread_id):
            return []
        file = next(self._home.glob(f"sessions/*/*/*/rollout-*-{thread_id}.jsonl"), None)
        if file is None:
            return []
        # What follows the last line break is empty, or half written.
        lines = file.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
        if not lines:
            return []
        header = Json.parse(lines[0])["payload"]
        turn.version = header["cli_version"].text or None
        records = [Json.parse(line) for line in lines[self._lines_read.get(thread_id, 0) :]]
        self._lines_read[thread_id] = len(lines)
        # A subagent's rollout opens with a copy of its parent's.
        first_own = header["subagent_history_start_ordinal"].count
        return [record for record in records if record["ordinal"].count >= first_own]

    def _read_thread(self, thread_id: str, turn: Turn, *, is_main: bool) -> None:
        records = self._new_records(thread_id, turn)
        items = [record["payload"]["item"] for record in records if record["payload"]["item"]]
        tool_items = {item["id"].text: item for item in items if item["type"].text in _TOOL_ITEMS}
        outputs = {}
        for record in records:
            if record["payload"]["type"].text in _OUTPUTS:
                outputs[record["payload"]["call_id"].text] = record["payload"]["output"].content
        commands_run = [_command_of(item) for item in tool_items.values()]
        called: set[str] = set()
        for record in records:
            time, payload = record["timestamp"].text, record["payload"]
            item, call_id = payload["item"], payload["call_id"].text
            if record["type"].text == "token_usage_record":
                turn.requests.append(ModelRequest(payload["model"].text or turn.model, codex_usage(payload["usage"])))
            elif record["type"].text == "turn_context" and is_main:
                turn.model = payload["model"].text or None
            elif payload["type"].text in _CALLS:
                called.add(call_id)
                if call_id in tool_items:
                    self._add_item(turn, time, tool_items[call_id])
                elif payload["name"].text == "exec":
                    _add_script(turn, time, payload, outputs.get(call_id, ""), commands_run)
                else:
                    self._add_bare_call(turn, time, payload, outputs.get(call_id, ""))
            elif item["type"].text in _TOOL_ITEMS and item["id"].text not in called | self._reported_early:
                self._add_item(turn, time, item)
            elif item["type"].text == "AgentMessage" and is_main and item["content"].content.strip():
                turn.steps.append((time, [Entry(role="assistant", content=item["content"].content)]))
            elif item["type"].text == "UserMessage":
                turn.is_readable = True
            self._note_subagents(item, thread_id)

    def _note_subagents(self, item: Json, parent: str) -> None:
        for thread in (item["agent_thread_id"], *item["receiver_thread_ids"]):
            if thread.text and thread.text != parent and thread.text not in (*self._subagents, *self._lines_read):
                self._subagents.append(thread.text)

    def _add_item(self, turn: Turn, time: str, item: Json) -> None:
        """Add a call that Codex carried out."""
        arguments: dict[str, Any]
        match item["type"].text:
            case "CommandExecution":
                name, arguments, output = "exec_command", {"cmd": _command_of(item)}, item["aggregated_output"].text
                folder = unquote(urlsplit(item["cwd"].text).path)
                if folder and Path(folder) != self._workspace:
                    arguments["workdir"] = folder.removeprefix(f"{self._workspace}/")
            case "McpToolCall":
                name, arguments = f"mcp__{item['server'].text}__{item['tool'].text}", item["arguments"].mapping
                output = item["error"]["message"].text or item["result"]["content"].content
            case "FileChange":
                changes = item["changes"]
                listed = [{"path": path, "kind": changes[path]["type"].text} for path in changes.mapping]
                name, arguments, output = "apply_patch", {"changes": listed}, item["stderr"].text
            case _:
                name, arguments, output = "web_search", item.only("query"), ""
        turn.add_call(time, item["id"].text, name, arguments, output, item["status"].text in ("failed", "declined"))

    def _add_bare_call(self, turn: Turn, time: str, call: Json, output: str) -> None:
        """Add a call of which there is only the model's side: it was refused, is still running, or ran no program."""
        name, arguments = call["name"].text, Json.parse(call["arguments"].text).mapping or call.only("input")
        if call["namespace"].text.startswith("mcp__"):
            name = f"{call['namespace'].text}__{name}"
        failed = name == "apply_patch" or name.startswith("mcp__") or output.startswith("unsupported call")
        if name in ("exec_command", "write_stdin"):
            failed = not _SUCCEEDED.search(output)
        if name == "exec_command":
            turn.unrun.append(str(arguments.get("cmd")))
            self._reported_early.add(call["call_id"].text)
        turn.add_call(time, call["call_id"].text, name, arguments, output, failed)


def _command_of(item: Json) -> str:
    return without_shell(shlex.join(word.text for word in item["command"]))


def _add_script(turn: Turn, time: str, call: Json, output: str, commands_run: list[str]) -> None:
    """Add what went wrong in a script of JavaScript. The calls in it that were carried out have their own records."""
    call_id, code = call["call_id"].text, call["input"].text
    if BLOCKED_WRITE.search(output):
        # A command that the sandbox stopped has no record, so its text is taken from the script.
        for number, (_, literal) in enumerate(_SCRIPTED_COMMAND.findall(code)):
            command = _unescaped(literal)
            if command not in commands_run and "${" not in command:
                turn.add_call(time, f"{call_id}-{number}", "exec_command", {"cmd": command}, output, failed=True)
                turn.unrun.append(command)
    if output.startswith("Script failed"):
        turn.add_call(time, call_id, "exec", {"code": code}, output, failed=True)


def _add_rejected(turn: Turn, stderr: str) -> None:
    """Add the commands that a script asked for and Codex refused. Only its log names them."""
    for number, (time, quoted) in enumerate(_REJECTED.findall(stderr)):
        message = _unescaped(_unescaped(quoted[1:-1]).removeprefix('Rejected("').removesuffix('")'))
        shown, found, _ = message.removeprefix("`").rpartition("` rejected")
        command = without_shell(shown)
        if command in turn.unrun:
            turn.unrun.remove(command)
        elif found:
            turn.add_call(time, f"rejected-{number}", "exec_command", {"cmd": command}, message, failed=True)


def _unescaped(literal: str) -> str:
    """The text of a JavaScript or Rust string, from what stands between its quotes."""

    def character(escape: re.Match[str]) -> str:
        try:
            return str(json.loads(f'"{escape[0]}"'))
        except ValueError:
            return escape[0][1:]

    return re.sub(r"\\u[0-9a-fA-F]{4}|\\.", character, literal)
