"""Claude Code's `stream-json`, which Qwen Code and Qoder follow."""

import json
import re
from dataclasses import replace

from upper.engines.stream import STEP_LIMIT, ModelRequest, Stream
from upper.models.agents.claude import claude_usage, is_refused_login
from upper.models.agents.events import Json, api_fault
from upper.models.usage import Usage
from upper.system.text import clip

_BROKEN_SERVER = ("failed", "needs-auth", "disconnected")
# The project's own rules and hooks deny the same in real use.
_DENIED_BY_PROJECT = re.compile(r"PreToolUse|\APermission to use .* has been denied\.\Z|your permission settings", re.S)


class ClaudeStream(Stream):
    def __init__(self) -> None:
        super().__init__()
        self._by_message: dict[str, ModelRequest] = {}
        self._open_message = ""
        self._reported = Usage()
        """The sum of this run's results. A subagent in the background adds a result of its own."""

    def read(self, event: Json) -> None:
        self.session_id = self.session_id or event["session_id"].text
        match event["type"].text, event["subtype"].text:
            case "system", "init":
                self._started(event)
            case "system", "api_retry":
                self._retried(event)
            case "assistant", _:
                self._assistant(event["message"], from_subagent=bool(event["parent_tool_use_id"]))
            case "user", _:
                for block in event["message"]["content"]:
                    if block["type"].text == "tool_result":
                        self._returned(block["tool_use_id"].text, block["content"].content, bool(block["is_error"]))
            case "stream_event", _:
                self._part(event["event"])
            case "result", _:
                self._ended(event)

    def _tokens(self, usage: Json, cost: float | None) -> Usage:
        return claude_usage(usage, cost)

    def _tool_use(self, block: Json) -> None:
        self._called(block["id"].text, block["name"].text, block["input"].mapping)

    def _started(self, event: Json) -> None:
        self.model = event["model"].text or None
        self.version = next(
            (event[key].text for key in event.mapping if key.endswith(("code_version", "cli_version"))), None
        )
        if event["slash_commands"]:
            self.commands = [name.text.rpartition(":")[2] for name in event["slash_commands"]]
        for server in event["mcp_servers"]:
            if server["status"].text in _BROKEN_SERVER:
                message = f"the MCP server {server['name'].text!r} did not start ({server['status'].text})"
                self.fail(message, "crash", hopeless=True)

    def _retried(self, event: Json) -> None:
        status = event["error_status"].count
        self.retrying = f"HTTP {status} {event['error'].text}" if status else "no connection to the model"
        if is_refused_login(event):
            self.fail(self.retrying, "auth", hopeless=True)

    def _assistant(self, message: Json, from_subagent: bool) -> None:
        # An API error also comes as a message, from no real model.
        if message["model"].text == "<synthetic>":
            return
        # Stands in for the total, should the run be cut short.
        written = message["usage"]["cache_creation_input_tokens"].count
        request = ModelRequest(message["model"].text or self.model, self._tokens(message["usage"], None), written)
        self._count(message["id"].text, request)
        for block in message["content"]:
            if block["type"].text == "tool_use":
                self._tool_use(block)
            elif block["type"].text == "text" and not from_subagent:
                self._said(block["text"].text)

    def _part(self, part: Json) -> None:
        """Only the last part of a message has its true count of output tokens."""
        if part["type"].text == "message_start":
            self._open_message = part["message"]["id"].text
            self.counting = True
        elif part["type"].text == "message_delta":
            self.counting = False
            if request := self._by_message.get(self._open_message):
                usage = request.usage.model_copy(update={"output_tokens": part["usage"]["output_tokens"].count})
                self._count(self._open_message, replace(request, usage=usage))

    def _count(self, message_id: str, request: ModelRequest) -> None:
        self._by_message[message_id] = request
        self.requests = list(self._by_message.values())

    def _total(self, result: Json) -> Usage:
        """The tokens of this run so far, and the cost of the whole session."""
        by_model = result["model_usage_since_last_result"]
        if by_model.value is None:
            self._reported += self._tokens(result["usage"], None)
        # Unlike `usage`, these include the subagents.
        for model in by_model.mapping:
            tokens = by_model[model]
            cached = tokens["cacheReadInputTokens"].count
            self._reported += Usage(
                input_tokens=tokens["inputTokens"].count + tokens["cacheCreationInputTokens"].count + cached,
                output_tokens=tokens["outputTokens"].count,
                cached_tokens=cached,
            )
        cost = result["total_cost_usd"]
        return self._reported.model_copy(update={"cost_usd": None if cost.value is None else cost.number})

    def _denied(self, denial: Json) -> None:
        name, given = denial["tool_name"].text, denial["tool_input"]
        results = [entry.tool_result for entry in self.entries if entry.tool_result]
        told = "".join(result.content for result in results if result.call_id == denial["tool_use_id"].text)
        # Nobody is there to answer a question, so the agent puts it in its reply.
        if name == "AskUserQuestion" or _DENIED_BY_PROJECT.search(told):
            return
        what = given["file_path"].text or given["command"].text or json.dumps(given.mapping, ensure_ascii=False)
        self.denials.append(f"the agent was denied a call to its tool {name} ({clip(what, 300)})")

    def _ended(self, event: Json) -> None:
        self.finished = True
        self.usage = self._total(event)
        subtype = event["subtype"].text
        for denial in event["permission_denials"]:
            self._denied(denial)
        if event["num_turns"].value == 0 and not self.usage.tokens and not event["is_error"]:
            self.command_error = event["result"].text or "the agent ended without asking its model"
        if subtype == "error_max_turns":
            self.fail(STEP_LIMIT, "turn_limit")
        elif event["is_error"] or subtype.startswith("error"):
            errors = "; ".join(error.text for error in event["errors"])
            message = event["result"].text or event["error"]["message"].text or errors or subtype
            self.fail(message, api_fault(message, event["api_error_status"].count) or "crash")
        elif not self.final_message:
            self._said(event["result"].text)
