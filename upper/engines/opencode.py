"""OpenCode."""

import json
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from upper.engines.cli_agent import CliAgent, priced_by_request
from upper.engines.isolation import in_container
from upper.engines.mcp_servers import McpLaunch, launch_specs
from upper.engines.protocol import Answer, Job
from upper.engines.stream import ModelRequest, Stream, call_entry, result_entry
from upper.models.agents.events import Json, api_fault
from upper.models.agents.setup import Setup, read_settings
from upper.models.credentials import credentials_for
from upper.models.usage import Usage
from upper.suite.transcript import Entry
from upper.system.events import warn
from upper.system.files import remove_tree, user_folder, write_json
from upper.system.process import Finished

_BROKEN_SERVER = re.compile(r'message="server unavailable" key="?([^\s"]+)')
_MODEL_ERROR = re.compile(r'timestamp=([\d-]{10}T[\d:.]+Z) .*message="stream error".* error\.error=(.*)')
_CARRIED = ("model", "provider", "enabled_providers", "disabled_providers")
_FOLDERS = {"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state"}
_CONFIG_VARIABLES = ("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT", "OPENCODE_DB")
_SUBAGENT_PARTS = (
    "SELECT part.id, part.data FROM part JOIN session ON session.id = part.session_id "
    "WHERE session.parent_id IS NOT NULL ORDER BY part.time_created, part.id"
)


class OpenCodeStream(Stream):
    def __init__(self, servers: Sequence[str], max_steps: int | None = None) -> None:
        super().__init__(max_steps)
        self._servers = sorted(servers, key=len, reverse=True)
        self._last_event = 0.0

    def read(self, event: Json) -> None:
        self.session_id = self.session_id or event["sessionID"].text
        part, error = event["part"], event["error"]
        self._last_event = event["timestamp"].number
        match event["type"].text:
            case "text":
                self._said(part["text"].text)
            case "tool_use":
                self.counting = True
                for entry in self._tool_entries(part):
                    self._add(entry)
            case "step_finish":
                self._step_ended(part)
            case "error":
                message = error["data"]["message"].text or error["name"].text
                refused = error["name"].text == "ProviderAuthError"
                self.fail(
                    message, "auth" if refused else api_fault(message, error["data"]["statusCode"].count) or "crash"
                )

    def close(self, done: Finished) -> None:
        """It reports retries and broken servers only in its log."""
        if broken := _BROKEN_SERVER.search(done.stderr):
            self.fail(f"the MCP server {broken[1]!r} did not start", "crash")
        for time, message in _MODEL_ERROR.findall(done.stderr)[-1:] if done.timed_out else ():
            if datetime.fromisoformat(time).timestamp() * 1000 > self._last_event:
                self.retrying = message

    def add_subagent_part(self, part: Json) -> None:
        if part["type"].text == "tool":
            self.add_subagent_steps(self._tool_entries(part))
        elif part["type"].text == "step-finish":
            self._count(part)

    def _tool_entries(self, part: Json) -> list[Entry]:
        state, call_id = part["state"], part["callID"].text
        call = call_entry(call_id, self._tool_name(part["tool"].text), state["input"].mapping)
        output = state["output"].text or state["error"].text
        return [call, result_entry(call_id, output, state["status"].text != "completed")]

    def _tool_name(self, name: str) -> str:
        for server in self._servers:
            if name.startswith(prefix := re.sub(r"[^A-Za-z0-9_-]", "_", server) + "_"):
                return f"mcp__{server}__{name.removeprefix(prefix)}"
        return name

    def _count(self, part: Json) -> None:
        tokens, cache = part["tokens"], part["tokens"]["cache"]
        usage = Usage(
            input_tokens=tokens["input"].count + cache["read"].count + cache["write"].count,
            output_tokens=tokens["output"].count + tokens["reasoning"].count,
            cached_tokens=cache["read"].count,
            cost_usd=part["cost"].number,
        )
        self.usage += usage
        self.requests.append(ModelRequest(None, usage))

    def _step_ended(self, part: Json) -> None:
        self._count(part)
        self.counting = False
        self.finished = part["reason"].text != "tool-calls"
        if not self.finished:
            self._stepped()


class OpenCode(CliAgent):
    login_hint = "Log in with `opencode auth login`, or set the provider's API key"
    read_from_parents = (".opencode/skills", ".claude/skills", ".agents/skills", "AGENTS.md", "CLAUDE.md")
    invocation = ""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._parts_read: set[str] = set()

    def set_up(self, env: dict[str, str]) -> Setup:
        folder = self.job.scratch / "opencode"
        setup = Setup({name: value for name, value in env.items() if name not in _CONFIG_VARIABLES})
        setup.arguments += ["run", "--format", "json", "--title", "trial", "--auto"]
        setup.arguments += ["--print-logs", "--log-level", "WARN"]
        self._separate(setup, folder)
        config = _user_config() | {"share": "disabled", "autoupdate": False, "snapshot": False}
        config["mcp"] = {server.name: _server(server) for server in launch_specs(self.job)}
        self._connect(setup, config)
        write_json(folder / "opencode.json", config)
        setup.env["OPENCODE_CONFIG"] = str(folder / "opencode.json")
        if not shutil.which("rg", path=env.get("PATH")):
            warn("OpenCode loads skills with ripgrep. Install `rg`, or it downloads one in every trial.")
        return setup

    def send(self, messages: Sequence[str], timeout: float | None) -> Answer:
        folder = self.job.workspace / ".opencode"
        # OpenCode writes these itself, so they are not the agent's work.
        for path in (folder / name for name in ("package.json", "package-lock.json", ".gitignore")):
            if folder.is_dir() and not os.path.lexists(path):
                self.job.borrowed.take(path)
        with _without_plugin_download(folder):
            return super().send(messages, timeout)

    def _separate(self, setup: Setup, folder: Path) -> None:
        """It has no folder of its own to move, so each shared one is mirrored without its part."""
        for variable, default in (_FOLDERS | ({"XDG_CACHE_HOME": ".cache"} if self.job.sandbox else {})).items():
            (mirror := folder / default).mkdir(parents=True)
            source = Path(setup.env.get(variable) or Path(setup.env.get("HOME") or Path.home(), default))
            for entry in source.glob("*"):
                if entry.name != "opencode" and not in_container(self.job):
                    (mirror / entry.name).symlink_to(entry)
            setup.env[variable] = str(mirror)
        _mark_installed(folder / ".config/opencode")
        # Moves where it looks for ~/.claude and the like, and leaves HOME to the commands that it runs.
        setup.env["OPENCODE_TEST_HOME"] = str(folder)
        login = user_folder("XDG_DATA_HOME", ".local/share") / "opencode/auth.json"
        setup.lend(login, folder / ".local/share/opencode/auth.json")
        if recent := read_settings(user_folder("XDG_STATE_HOME", ".local/state") / "opencode/model.json"):
            write_json(folder / ".local/state/opencode/model.json", recent.value)

    def _connect(self, setup: Setup, config: dict[str, Any]) -> None:
        engine = self.job.config
        if engine.model:
            config["model"] = f"{engine.provider}/{engine.model}" if engine.provider else engine.model
        provider, _, model = Json(config)["model"].text.partition("/")
        if provider and not model:
            provider, model = "anthropic" if provider.startswith("claude") else "openai", provider
        setup.inherit(*map(re.escape, re.findall(r"\{env:(\w+)\}", json.dumps(config))), r"OPENCODE_API_KEY")
        if not provider:
            setup.inherit("(?:ANTHROPIC|OPENAI)_API_KEY")
            return
        protocol = "anthropic" if provider == "anthropic" else "openai"
        found = credentials_for(provider, api_key=self.job.api_key, base_url=engine.base_url, protocol=protocol)
        entry = Json(config)["provider"][provider]
        options = entry["options"].mapping | ({"apiKey": found.api_key} if found.api_key else {})
        described = entry.mapping | {"options": options}
        if url := found.base_url:
            # Under its own name, `openai` would be spoken to in the Responses protocol, which few servers know.
            provider = "upper"
            options["baseURL"] = url.rstrip("/").removesuffix("/v1") + "/v1" if protocol == "anthropic" else url
            package = "@ai-sdk/anthropic" if protocol == "anthropic" else "@ai-sdk/openai-compatible"
            described = {"npm": package, "options": options, "models": {model: {}}}
            config["enabled_providers"] = [provider]
        if options:
            config["provider"] = Json(config)["provider"].mapping | {provider: described}
        config["model"] = f"{provider}/{model}"

    def turn_arguments(self) -> list[str]:
        return ["--session", self.session_id] if self.session_id else []

    def new_stream(self) -> Stream:
        return OpenCodeStream([server.name for server in self.job.mcp_servers], self.max_steps)

    def own_usage(self, stream: Stream, before: Usage) -> Usage:
        """A cost of zero is also what it reports for a model that it does not know."""
        if stream.usage.cost_usd:
            return stream.usage
        provider, model = self.job.config.provider, self.job.config.model
        if model and not provider and "/" in model:
            provider, model = model.split("/", 1)
        return priced_by_request([ModelRequest(model, request.usage) for request in stream.requests], provider)

    def read_records(self, stream: Stream, done: Finished) -> None:
        """Its subagents print no events, but their steps are in its database."""
        database = self.job.scratch / "opencode/.local/share/opencode/opencode.db"
        if not database.is_file() or not isinstance(stream, OpenCodeStream):
            return
        # Another version may have other tables.
        with suppress(sqlite3.Error), closing(sqlite3.connect(database)) as connection:
            for part_id, data in connection.execute(_SUBAGENT_PARTS):
                if part_id not in self._parts_read:
                    self._parts_read.add(part_id)
                    stream.add_subagent_part(Json.parse(data))


def _mark_installed(folder: Path) -> None:
    """Otherwise OpenCode downloads its plugin kit into each of its folders, which are new in every trial."""
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    write_json(folder / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})


@contextmanager
def _without_plugin_download(folder: Path) -> Iterator[None]:
    """A project that has plugins or tools of its own does need the kit."""
    own_code = [*folder.glob("package*.json"), *folder.glob("node_modules"), *folder.glob(".gitignore")]
    for name in ("tool", "tools", "plugin", "plugins"):
        own_code += folder.glob(f"{name}/*.[jt]s")
    only_skills = folder.is_dir() and not own_code
    if only_skills:
        _mark_installed(folder)
    try:
        yield
    finally:
        if only_skills:
            remove_tree(folder / "node_modules")
            for name in ("package-lock.json", ".gitignore"):
                (folder / name).unlink(missing_ok=True)


def _user_config() -> dict[str, Any]:
    folder = user_folder("XDG_CONFIG_HOME", ".config") / "opencode"
    files = [folder / "opencode.json", folder / "opencode.jsonc", Path(os.environ.get("OPENCODE_CONFIG", ""))]
    sources = [*map(read_settings, files), Json.parse(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))]
    return {key: value for source in sources for key, value in source.only(*_CARRIED).items()}


def _server(server: McpLaunch) -> dict[str, Any]:
    if server.url:
        return {"type": "remote", "url": server.url, "headers": server.headers}
    return {"type": "local", "command": [server.command, *server.args], "environment": server.env}
