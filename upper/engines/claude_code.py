"""Claude Code."""

import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from upper.engines import claude_permissions
from upper.engines.claude_stream import ClaudeStream
from upper.engines.cli_agent import CliAgent, priced_by_request
from upper.engines.cost import priced
from upper.engines.isolation import in_container, workspace_as_seen
from upper.engines.mcp_servers import launch_specs
from upper.engines.protocol import Job
from upper.engines.stream import Stream
from upper.models.agents.claude import LOGIN_FOLDER, LOGIN_HINT, claude_setup
from upper.models.agents.setup import Setup
from upper.models.usage import Usage
from upper.system.files import write_json

# An allow list, because Claude Code refuses to bypass its permissions for root, as in most containers.
_TOOLS = "Bash,Read,Edit,Write,Glob,Grep,NotebookEdit,Skill,Agent,Task,TodoWrite,WebFetch,WebSearch,Monitor"


class ClaudeCode(CliAgent):
    login_hint = LOGIN_HINT
    read_from_parents = (".claude/skills", ".claude/rules", ".claude/CLAUDE.md", "CLAUDE.md")

    def set_up(self, env: dict[str, str]) -> Setup:
        job, found = self.job, self.credentials("anthropic")
        setup = claude_setup(env, job.scratch / "claude", found.api_key, found.base_url, _settings(job))
        if job.sandbox or job.container:
            # The sandbox shows only the lent file of the user's folder, and a token cannot be renamed onto that.
            setup.env.pop(LOGIN_FOLDER, None)
        servers = [f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', server.name)}" for server in job.mcp_servers]
        setup.arguments += [
            *("--allowedTools", ",".join([_TOOLS, *servers]), "--permission-mode", "default"),
            *("--mcp-config", str(write_mcp_config(job)), "--setting-sources", "project"),
            *("-p", "--output-format", "stream-json", "--verbose"),
            *(["--max-turns", str(self.max_steps)] if self.max_steps else []),
        ]
        setup.arguments += _case_arguments(job)
        if job.trigger_only:
            # Such a run is ended before its result, so each request must report its own tokens.
            setup.arguments.append("--include-partial-messages")
        return setup

    def turn_arguments(self) -> list[str]:
        if self.session_id:
            return ["--resume", self.session_id]
        if self.job.setup.history:
            path = self.job.scratch / "history.jsonl"
            path.write_bytes(self.job.setup.history.data)
            return ["--resume", str(path)]
        return []

    def new_stream(self) -> Stream:
        return ClaudeStream()

    def own_usage(self, stream: Stream, before: Usage) -> Usage:
        """Tokens are counted per call, but the cost over the session."""
        total, earlier = stream.usage.cost_usd, before.cost_usd or 0.0
        if not stream.finished:
            return priced_by_request(stream.requests, "anthropic")
        if total is None:
            return priced(stream.usage, "anthropic", stream.model)
        return stream.usage.model_copy(update={"cost_usd": total - earlier if total >= earlier else total})


def _case_arguments(job: Job) -> list[str]:
    arguments = []
    model = job.config.model or job.setup.model
    if model:
        arguments.append(f"--model={model}")
    if job.setup.system_prompt:
        arguments.append(f"--append-system-prompt={job.setup.system_prompt}")
    if job.setup.disallowed_tools:
        arguments.append(f"--disallowedTools={','.join(job.setup.disallowed_tools)}")
    return arguments


def _settings(job: Job) -> dict[str, Any]:
    """A hook stands in for the user, whom Claude Code asks before it writes to a file of settings."""
    script = shutil.copy(claude_permissions.__file__, job.scratch)
    python = "python3" if in_container(job) else sys.executable
    command = shlex.join([python, "-I", "-S", str(script), str(workspace_as_seen(job)), str(job.workspace)])
    return {"hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": command}]}]}}


def write_mcp_config(job: Job) -> Path:
    """A file, since a command line would show the servers' credentials."""
    servers = {
        server.name: {"type": "http", "url": server.url, "headers": server.headers}
        if server.url
        else {"command": server.command, "args": server.args, "env": server.env}
        for server in launch_specs(job)
    }
    write_json(path := job.scratch / "mcp.json", {"mcpServers": servers})
    return path
