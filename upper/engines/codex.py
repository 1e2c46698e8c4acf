"""Codex."""

import shlex
from typing import Any

from upper.engines.cli_agent import CliAgent, since
from upper.engines.cost import priced
from upper.engines.isolation import in_container, warn_of_leaks
from upper.engines.mcp_servers import McpLaunch, launch_specs
from upper.engines.stream import Stream
from upper.models.agents.codex import LOGIN_HINT, codex_setup, codex_usage, user_skills_off
from upper.models.agents.events import Json, api_fault
from upper.models.agents.setup import Setup
from upper.models.usage import Usage
from upper.system.files import user_folder
from upper.system.sandbox import bubblewrap

_NO_SANDBOX = ("bwrap: ", "sandbox-exec: sandbox_apply")


class CodexStream(Stream):
    def read(self, event: Json) -> None:
        match event["type"].text:
            case "thread.started":
                self.session_id = event["thread_id"].text
            case "item.completed":
                self._item(event["item"])
            case "turn.completed":
                self.finished, self.usage = True, codex_usage(event["usage"])
            case "turn.failed":
                self.fail(event["error"]["message"].text)
            case "error":
                self._retried(event["message"].text)

    def _retried(self, message: str) -> None:
        """Such an error may pass. One 401 may too, after the token's refresh."""
        if api_fault(message) == api_fault(self.retrying) == "auth":
            self.fail(message, "auth", hopeless=True)
        self.retrying = message

    def _item(self, item: Json) -> None:
        match item["type"].text:
            case "agent_message":
                self._said(item["text"].text)
            case "command_execution":
                self._command(item)
            case "mcp_tool_call":
                name = f"mcp__{item['server'].text}__{item['tool'].text}"
                output = item["error"]["message"].text or item["result"]["content"].content
                self._tool(item, name, item["arguments"].mapping, output)
            case "file_change":
                self._tool(item, "apply_patch", item.only("changes"), "")
            case "web_search":
                self._tool(item, "web_search", item.only("query"), "")

    def _command(self, item: Json) -> None:
        output = item["aggregated_output"].text
        command = _without_shell(item["command"].text)
        self._tool(item, "exec_command", {"cmd": command}, output)
        if item["exit_code"].count and output.startswith(_NO_SANDBOX) and "bwrap" not in command:
            advice = "Where it is safe, set engine.kwargs.bypass_sandbox to true"
            self.fail(f"its sandbox cannot start here ({output.strip()}). {advice}", "crash", hopeless=True)

    def _tool(self, item: Json, name: str, arguments: dict[str, Any], output: str) -> None:
        self._called(item["id"].text, name, arguments)
        self._returned(item["id"].text, output, item["status"].text in ("failed", "declined"))
        self._stepped()


class Codex(CliAgent):
    login_hint = LOGIN_HINT
    read_from_parents = (".agents/skills", "AGENTS.md")
    invocation = "$"
    _model: str | None = None

    def set_up(self, env: dict[str, str]) -> Setup:
        job, found, kwargs = self.job, self.credentials("openai"), self.job.config.kwargs
        confined_by_upper = in_container(job) or (job.sandbox and job.network and bubblewrap())
        unconfined = confined_by_upper or _is_true(kwargs.get("bypass_sandbox"))
        theirs = user_folder("CODEX_HOME", ".codex")
        settings = {
            **({"model": job.config.model} if job.config.model else {}),
            "sandbox_mode": "danger-full-access" if unconfined else "workspace-write",
            "sandbox_workspace_write": {"network_access": job.network},
            # Without descriptions, a trigger case would test only the skill's name.
            "features": {"omit_skill_descriptions": not _is_true(kwargs.get("skill_descriptions", "true"))},
            "skills": {"bundled": {"enabled": False}, "config": user_skills_off()},
            "mcp_servers": {server.name: _server(server) for server in launch_specs(job)},
        }
        wire_api = kwargs.get("wire_api", "responses")
        setup, self._model = codex_setup(env, job.scratch / "codex", settings, found.api_key, found.base_url, wire_api)
        if theirs in setup.shared:
            warn_of_leaks(job, [theirs / "AGENTS.md", theirs / "AGENTS.override.md"])
        return setup

    def turn_arguments(self) -> list[str]:
        return ["resume", self.session_id, "-"] if self.session_id else ["-"]

    def new_stream(self) -> Stream:
        return CodexStream(self.max_steps)

    def own_usage(self, stream: Stream, before: Usage) -> Usage:
        if not stream.finished and stream.entries:
            return Usage(cost_usd=None)
        return priced(since(before, stream.usage), self.job.config.provider, self._model)


def _is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("true", "1", "yes")


def _server(server: McpLaunch) -> dict[str, Any]:
    always = {"required": True, "default_tools_approval_mode": "approve"}
    if server.url:
        return {"url": server.url, "http_headers": server.headers, **always}
    return {"command": server.command, "args": server.args, "env": server.env, **always}


def _without_shell(command: str) -> str:
    """The command as the model wrote it, before Codex wrapped it in `bash -lc`."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else command
