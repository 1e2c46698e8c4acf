"""Codex."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from upper.engines.cli_agent import CliAgent, priced_by_request, since
from upper.engines.codex_rollout import Rollouts
from upper.engines.cost import priced
from upper.engines.isolation import in_container, warn_of_leaks, workspace_as_seen
from upper.engines.mcp_servers import McpLaunch, launch_specs
from upper.engines.protocol import Answer
from upper.engines.stream import Stream
from upper.models.agents.codex import LOGIN_HINT, codex_setup, codex_usage, user_skills_off
from upper.models.agents.events import Json, api_fault
from upper.models.agents.setup import Setup
from upper.models.usage import Usage
from upper.suite.tool_names import without_shell
from upper.system.files import user_folder
from upper.system.process import Finished
from upper.system.sandbox import bubblewrap

_NO_SANDBOX = ("bwrap: ", "sandbox-exec: sandbox_apply")
# Its sandbox keeps these read-only even in the workspace, and asks the user before a command writes there.
_PROTECTED = (".git", ".codex", ".agents", ".aws")
# Package managers stop if they cannot write to their caches, which lie in the home folder.
_CACHE_VARIABLES = ("UV_CACHE_DIR", "npm_config_cache", "PIP_CACHE_DIR", "GOCACHE")
_UNREADABLE_SKILL = re.compile(r"failed to load skill (.+?)/SKILL\.md: (.*)")
_NEEDS_APPROVAL = re.compile(r"patch rejected: writing outside.*|approval policy is Never.*")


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
        command = without_shell(item["command"].text)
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
    _rollouts: Rollouts | None = None

    @property
    def is_sandboxed(self) -> bool:
        return self.job.sandbox or self._uses_own_sandbox

    @property
    def _uses_own_sandbox(self) -> bool:
        job = self.job
        confined_by_upper = in_container(job) or (job.sandbox and job.network and bubblewrap())
        return not confined_by_upper and not _is_true(job.config.kwargs.get("bypass_sandbox"))

    def set_up(self, env: dict[str, str]) -> Setup:
        job, found, kwargs = self.job, self.credentials("openai"), self.job.config.kwargs
        theirs = user_folder("CODEX_HOME", ".codex")
        settings = {
            **({"model": job.config.model} if job.config.model else {}),
            "sandbox_mode": "workspace-write" if self._uses_own_sandbox else "danger-full-access",
            "sandbox_workspace_write": {"network_access": job.network, "writable_roots": self._protected_folders()},
            # A login shell would set PATH anew, without the environment of requirements.txt.
            "allow_login_shell": False,
            # Without descriptions, a trigger case would test only the skill's name.
            "features": {"omit_skill_descriptions": not _is_true(kwargs.get("skill_descriptions", "true"))},
            "skills": {"bundled": {"enabled": False}, "config": user_skills_off()},
            "mcp_servers": {server.name: _server(server) for server in launch_specs(job)},
        }
        wire_api = kwargs.get("wire_api", "responses")
        setup, self._model = codex_setup(env, job.scratch / "codex", settings, found.api_key, found.base_url, wire_api)
        self._rollouts = Rollouts(Path(setup.env["CODEX_HOME"]), workspace_as_seen(job))
        if self._uses_own_sandbox:
            for name in _CACHE_VARIABLES:
                setup.env.setdefault(name, os.path.join(setup.env.get("TMPDIR", "/tmp"), "upper-cache", name))
        if theirs in setup.shared:
            warn_of_leaks(job, [theirs / "AGENTS.md", theirs / "AGENTS.override.md"])
        return setup

    def _protected_folders(self) -> list[str]:
        """Without any that is a link, which could lead out of the workspace."""
        paths = [self.job.workspace / name for name in _PROTECTED]
        return [str(path) for path in paths if not path.is_symlink() and not path.is_file()]

    def send(self, messages: Sequence[str], timeout: float | None) -> Answer:
        # Only a folder that exists can be made writable, and `git init` needs one that does not exist yet.
        made = []
        for folder in map(Path, self._protected_folders() if self._uses_own_sandbox else []):
            with suppress(OSError):
                folder.mkdir()
                made.append(folder)
        try:
            return super().send(messages, timeout)
        finally:
            for folder in made:
                with suppress(OSError):
                    folder.rmdir()

    def read_records(self, stream: Stream, done: Finished) -> None:
        if self._uses_own_sandbox:
            for reason in _NEEDS_APPROVAL.findall(done.stderr):
                stream.denials.append(f"Codex needed an approval that nobody was there to give ({reason})")
        if self._rollouts is None:
            return
        turn = self._rollouts.read_turn(self.session_id, done.stderr)
        stream.requests, stream.model, stream.version = turn.requests, turn.model, turn.version
        if turn.is_readable and len(turn.entries) >= len(stream.entries):
            stream.entries = turn.entries

    def loader_errors(self, done: Finished) -> dict[str, str]:
        reasons = {Path(folder).name: reason for folder, reason in _UNREADABLE_SKILL.findall(done.stderr)}
        return {skill.name: reasons[skill.folder.name] for skill in self.job.skills if skill.folder.name in reasons}

    def turn_arguments(self) -> list[str]:
        return ["resume", self.session_id, "-"] if self.session_id else ["-"]

    def new_stream(self) -> Stream:
        return CodexStream(self.max_steps)

    def own_usage(self, stream: Stream, before: Usage) -> Usage:
        if stream.requests:
            return priced_by_request(stream.requests, self.job.config.provider)
        if not stream.finished and stream.entries:
            return Usage(cost_usd=None)
        return priced(since(before, stream.usage), self.job.config.provider, stream.model or self._model)


def _is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("true", "1", "yes")


def _server(server: McpLaunch) -> dict[str, Any]:
    always = {"required": True, "default_tools_approval_mode": "approve"}
    if server.url:
        return {"url": server.url, "http_headers": server.headers, **always}
    return {"command": server.command, "args": server.args, "env": server.env, **always}
