"""Qwen Code."""

import re
from pathlib import Path
from typing import Any

from upper.engines.claude_stream import ClaudeStream
from upper.engines.cli_agent import CliAgent, priced_by_request, since
from upper.engines.cost import priced
from upper.engines.mcp_servers import McpLaunch, launch_specs
from upper.engines.protocol import Job
from upper.engines.stream import STEP_LIMIT, ModelRequest, Stream, call_entry, result_entry
from upper.models.agents.events import Json
from upper.models.agents.setup import Setup, read_settings
from upper.models.usage import Usage
from upper.system.files import user_folder, write_json
from upper.system.process import Finished
from upper.system.secrets import remember_secret

_TURN_LIMIT_EXIT = 53
_SETTINGS = {
    "general": {"enableAutoUpdate": False},
    # Each of these would add a model request to the trial.
    "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
    "skills": {"disabledLevels": ["user", "bundled", "extension"]},
}
# Left alone, it waits out a rate limit for most of an hour.
_RETRIES = {"maxRetries": 0}


class QwenStream(ClaudeStream):
    def _tokens(self, usage: Json, cost: float | None) -> Usage:
        """Unlike Claude Code's, its input count includes the cached tokens."""
        return Usage(
            input_tokens=usage["input_tokens"].count,
            output_tokens=usage["output_tokens"].count,
            cached_tokens=usage["cache_read_input_tokens"].count,
        )

    def _total(self, result: Json) -> Usage:
        """The tokens of the whole session, with its subagents."""
        return self._tokens(result["usage"], None)

    def _tool_use(self, block: Json) -> None:
        self._called(block["id"].text, *_unbridged(block["name"].text, block["input"]))

    def _said(self, text: str) -> None:
        if re.fullmatch(r"\[API Error: .*\].*", text.strip(), re.DOTALL):
            self.fail(text)
        else:
            super()._said(text)

    def close(self, done: Finished) -> None:
        if done.exit_code == _TURN_LIMIT_EXIT:
            self.fail(STEP_LIMIT, "turn_limit")


class QwenCode(CliAgent):
    login_hint = "Set OPENAI_API_KEY and OPENAI_BASE_URL, or choose a provider with /auth in `qwen`"
    read_from_parents = ("QWEN.md", "AGENTS.md")

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._lines_read: dict[Path, int] = {}

    def set_up(self, env: dict[str, str]) -> Setup:
        job, folder = self.job, self.job.scratch / "qwen"
        own = {"QWEN_HOME": str(folder), "QWEN_CODE_LEGACY_MCP_BLOCKING": "1", "QWEN_CODE_SUPPRESS_YOLO_WARNING": "1"}
        setup = Setup(env | own, ["-o", "stream-json", "-y"])
        login = self._connect(setup)
        model = Json(login)["model"]
        settings = {
            **login,
            **_SETTINGS,
            "model": model.only("name") | {"generationConfig": model["generationConfig"].mapping | _RETRIES},
            "mcpServers": {server.name: _server(server) for server in launch_specs(job)},
        }
        write_json(folder / "settings.json", settings)
        setup.arguments += [f"--model={job.config.model}"] if job.config.model else []
        setup.arguments += ["--max-session-turns", str(self.max_steps)] if self.max_steps else []
        return setup

    def _connect(self, setup: Setup) -> dict[str, Any]:
        """Gives the user's settings that the connection needs."""
        theirs = user_folder("QWEN_HOME", ".qwen")
        user = read_settings(theirs / "settings.json")
        protocol = "anthropic" if self.job.config.provider == "anthropic" else "openai"
        found, auth = self.credentials(protocol), user["security"]["auth"]
        chosen = self.job.config.provider or self.job.api_key or self.job.config.base_url
        if (found.api_key or found.base_url) and (chosen or not auth["selectedType"]):
            setup.env[f"{protocol.upper()}_API_KEY"] = found.api_key or "none"
            setup.env |= {f"{protocol.upper()}_BASE_URL": found.base_url} if found.base_url else {}
            setup.arguments += ["--auth-type", protocol]
            return user.only("privacy")
        providers = [entry for entries in user["modelProviders"].mapping.values() for entry in Json(entries)]
        setup.inherit("OPENAI_API_KEY", *(re.escape(entry["envKey"].text) for entry in providers))
        for secret in [auth["apiKey"].text, *(user["env"][entry["envKey"].text].text for entry in providers)]:
            remember_secret(secret)
        for name in ("oauth_creds.json", ".env"):
            setup.lend(theirs / name, self.job.scratch / "qwen" / name)
        return user.only("privacy", "model", "modelProviders", "env") | {"security": {"auth": auth.mapping}}

    def turn_arguments(self) -> list[str]:
        return ["--resume", self.session_id] if self.session_id else []

    def new_stream(self) -> Stream:
        return QwenStream()

    def own_usage(self, stream: Stream, before: Usage) -> Usage:
        total = since(before, stream.usage) if stream.finished else None
        if total and not stream.requests:
            return priced(total, self.job.config.provider, stream.model)
        return priced_by_request(stream.requests, self.job.config.provider, total)

    def read_records(self, stream: Stream, done: Finished) -> None:
        """A subagent in the background prints no events, but keeps a record."""
        printed = {entry.tool_call.id for entry in stream.entries if entry.tool_call}
        for file in sorted(self.job.scratch.glob("qwen/projects/*/subagents/*/agent-*.jsonl")):
            lines = file.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
            for line in lines[self._lines_read.get(file, 0) :]:
                _add_record(stream, Json.parse(line), printed)
            self._lines_read[file] = len(lines)


def _add_record(stream: Stream, record: Json, printed: set[str]) -> None:
    if tokens := record["usageMetadata"]:
        usage = Usage(
            input_tokens=tokens["promptTokenCount"].count,
            output_tokens=tokens["candidatesTokenCount"].count,
            cached_tokens=tokens["cachedContentTokenCount"].count,
        )
        stream.requests.append(ModelRequest(record["model"].text or stream.model, usage))
    for part in record["message"]["parts"]:
        call, result = part["functionCall"], part["functionResponse"]
        if call and call["id"].text not in printed:
            name, arguments = _unbridged(call["name"].text, call["args"])
            stream.add_subagent_steps([call_entry(call["id"].text, name, arguments)])
        elif result and result["id"].text not in printed:
            error = result["response"]["error"].text
            output = error or result["response"]["output"].text
            stream.add_subagent_steps([result_entry(result["id"].text, output, bool(error))])


def _unbridged(name: str, arguments: Json) -> tuple[str, dict[str, Any]]:
    """A tool that is offered late, as an MCP server's is, is called through `tool_call`."""
    if name == "tool_call" and arguments["name"]:
        return arguments["name"].text, arguments["arguments"].mapping
    return name, arguments.mapping


def _server(server: McpLaunch) -> dict[str, Any]:
    if server.url:
        return {"httpUrl": server.url, "headers": server.headers}
    return {"command": server.command, "args": server.args, "env": server.env}
