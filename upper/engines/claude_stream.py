"""Claude Code's `stream-json`, which Qwen Code and Qoder follow."""

from upper.engines.stream import STEP_LIMIT, Stream
from upper.models.agents.claude import claude_usage, is_refused_login
from upper.models.agents.events import Json, api_fault
from upper.models.usage import Usage
from upper.system.events import warn

_BROKEN_SERVER = ("failed", "needs-auth", "disconnected")


class ClaudeStream(Stream):
    def __init__(self) -> None:
        super().__init__()
        self._by_message: dict[str, Usage] = {}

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
        self._by_message[message["id"].text] = self._tokens(message["usage"], None)
        self.usage = sum(self._by_message.values(), Usage())
        for block in message["content"]:
            if block["type"].text == "tool_use":
                self._tool_use(block)
            elif block["type"].text == "text" and not from_subagent:
                self._said(block["text"].text)

    def _ended(self, event: Json) -> None:
        self.finished = True
        cost = event["total_cost_usd"]
        self.usage = self._tokens(event["usage"], None if cost.value is None else cost.number)
        subtype = event["subtype"].text
        for name in {denial["tool_name"].text for denial in event["permission_denials"]} - {"AskUserQuestion"}:
            warn(f"The agent was denied a call to its tool {name}, which may be why a case fails.")
        if subtype == "error_max_turns":
            self.fail(STEP_LIMIT, "turn_limit")
        elif event["is_error"] or subtype.startswith("error"):
            errors = "; ".join(error.text for error in event["errors"])
            message = event["result"].text or event["error"]["message"].text or errors or subtype
            self.fail(message, api_fault(message, event["api_error_status"].count) or "crash")
        elif not self.final_message:
            self._said(event["result"].text)
