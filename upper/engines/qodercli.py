"""Qoder CLI. Written from its help: it cannot be pointed at another model, so it has not been run."""

from upper.engines.claude_code import write_mcp_config
from upper.engines.claude_stream import ClaudeStream
from upper.engines.cli_agent import CliAgent
from upper.engines.isolation import warn_of_leaks
from upper.engines.stream import Stream
from upper.models.agents.setup import Setup
from upper.models.usage import Usage
from upper.system.files import user_folder


class QoderCli(CliAgent):
    login_hint = "Log in with `qodercli login`, or set QODER_PERSONAL_ACCESS_TOKEN"
    read_from_parents = (".qoder/skills", "AGENTS.md")

    def set_up(self, env: dict[str, str]) -> Setup:
        job = self.job
        china = job.config.kwargs.get("edition") == "cn"
        prefix, folder = ("QODERCN", ".qoder-cn") if china else ("QODER", ".qoder")
        theirs = user_folder(f"{prefix}_CONFIG_DIR", folder)
        setup = Setup(env)
        setup.inherit(token := f"{prefix}_PERSONAL_ACCESS_TOKEN")
        if not setup.env.get(token):
            setup.shared.append(theirs)
            warn_of_leaks(job, [theirs / "AGENTS.md", *(theirs / "skills" / skill.name for skill in job.skills)])
        setup.arguments += [
            *("--config-dir", str(theirs if setup.shared else job.scratch / "qoder"), "--setting-sources", "project"),
            *("--mcp-config", str(write_mcp_config(job)), "--strict-mcp-config"),
            *("--permission-mode", "bypass_permissions", "--max-model-request-retries", "3"),
            *("-p", "-o", "stream-json"),
            *([f"--model={job.config.model}"] if job.config.model else []),
        ]
        return setup

    def turn_arguments(self) -> list[str]:
        return ["-r", self.session_id] if self.session_id else []

    def new_stream(self) -> Stream:
        return ClaudeStream()

    def own_usage(self, stream: Stream, before: Usage) -> Usage:
        """Qoder bills in credits, so there is no price in dollars."""
        usage = stream.usage if stream.finished else sum((request.usage for request in stream.requests), Usage())
        return usage.model_copy(update={"cost_usd": None})
