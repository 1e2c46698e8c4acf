"""How to reach each MCP server of a job, whether real or mocked."""

import json
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from upper.engines.protocol import Job
from upper.engines.variables import expand
from upper.suite.model import McpServer
from upper.system.errors import UpperError
from upper.system.files import write_atomic
from upper.system.sandbox import sandbox_image
from upper.system.secrets import is_secret_name, remember_secret

MOCK_SERVER = Path(__file__).resolve().with_name("mock_mcp.py")
_WHOLE_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)")


@dataclass(frozen=True)
class McpLaunch:
    """Either `command` or `url` is set."""

    name: str
    command: str | None = None
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict, repr=False)
    url: str | None = None
    headers: dict[str, str] = field(default_factory=dict, repr=False)


def launch_specs(job: Job) -> list[McpLaunch]:
    """Raises UpperError if a real server needs a variable that is not set."""
    return [
        _mocked(server, job, number) if server.mode == "mocked" else _real(server, job)
        for number, server in enumerate(job.mcp_servers)
    ]


def _mocked(server: McpServer, job: Job, number: int) -> McpLaunch:
    spec = {
        "name": server.name,
        "tools": [tool.model_dump() for tool in server.tools],
        "root": str(job.workspace) if server.name == "filesystem" else None,
    }
    path = job.scratch / f"mcp-{number}.json"
    write_atomic(path, json.dumps(spec, default=str))
    python = sys.executable
    if job.container or (job.sandbox and sandbox_image()):
        python = "python3"
    return McpLaunch(server.name, python, ["-I", "-S", os.fspath(MOCK_SERVER), str(path)])


def _real(server: McpServer, job: Job) -> McpLaunch:
    setting = f"the MCP server {server.name!r}"
    # A container inherits no variables, so it gets those that the suite asks for by name.
    known = {**os.environ, **job.env} if job.container else job.env

    def value(template: str) -> str:
        whole = _WHOLE_VARIABLE.fullmatch(template)
        return expand(f"${{{whole[1]}}}" if whole else template, setting, lambda name: known.get(name) or None)

    env = {name: value(f"${{{name}}}") for name in server.required_env}
    env |= {name: value(template) for name, template in server.env.items()}
    headers = {name: value(template) for name, template in server.headers.items()}
    for name, secret in (env | headers).items():
        remember_secret(secret if is_secret_name(name.replace("-", "_")) else None)
    if server.transport == "stdio" and server.command:
        return McpLaunch(server.name, value(server.command), [value(word) for word in server.args], env)
    if not server.endpoint:
        raise UpperError(f"{setting} needs a command or an endpoint")
    return McpLaunch(server.name, url=value(server.endpoint), headers=headers)
