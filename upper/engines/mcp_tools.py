"""A job's MCP servers as tools of the builtin engine."""

import json
import logging
import re
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import anyio
import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import CallToolResult, ContentBlock, EmbeddedResource, ResourceLink, TextContent, TextResourceContents
from mcp.types import Tool as McpTool
from pydantic import BaseModel, ConfigDict

from upper.engines.isolation import confined_command
from upper.engines.mcp_servers import McpLaunch, launch_specs
from upper.engines.own_model import EngineFault
from upper.engines.protocol import Job
from upper.models.tool_loop import Tool, ToolFailure
from upper.system.secrets import redact, without_secrets
from upper.system.stop import POLL_SECONDS, check_stop
from upper.system.text import clip

T = TypeVar("T")
Connection = tuple[Client, list[McpTool]]
# Below the usual limit of a case, so that a silent server is reported as such and not as a slow agent.
START_SECONDS = 60
_MAX_NAME = 64

# Without a handler, the library's warnings would land on the terminal.
logging.getLogger("mcp").addHandler(logging.NullHandler())


@contextmanager
def mcp_tools(job: Job) -> Iterator[dict[str, Tool]]:
    """By `mcp__SERVER__TOOL`, the name that rules use. The servers end with the block."""
    launches = launch_specs(job)
    with start_blocking_portal() as portal:
        try:
            logs = [job.scratch / f"mcp-{number}.log" for number in range(len(launches))]
            started: list[Future[Connection]] = [Future() for _ in launches]
            for launch, log, ready in zip(launches, logs, started, strict=True):
                portal.start_task_soon(_hold, launch, job, log, ready)
            tools = [
                tool
                for launch, log, ready in zip(launches, logs, started, strict=True)
                for tool in _tools(portal, launch, log, ready)
            ]
            yield _renamed(tools)
        finally:
            portal.call(portal.stop, True)


def _renamed(tools: list[Tool]) -> dict[str, Tool]:
    """Providers take only short, plain names, and each only once."""
    taken = {tool.name for tool in tools}
    renamed = {}
    for tool in tools:
        plain = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)
        name, endings = plain[:_MAX_NAME], (f"_{number}" for number in count(2))
        while name != tool.name and name in taken:
            ending = next(endings)
            name = plain[: _MAX_NAME - len(ending)] + ending
        taken.add(name)
        renamed[tool.name] = replace(tool, name=name)
    return renamed


async def _hold(launch: McpLaunch, job: Job, log: Path, ready: Future[Connection]) -> None:
    """One task opens and closes a connection, as the library demands."""
    try:
        with anyio.fail_after(START_SECONDS) as starting:
            async with AsyncExitStack() as stack:
                client = await stack.enter_async_context(Client(await _transport(launch, job, log, stack)))
                page = await client.list_tools()
                tools = list(page.tools)
                while page.next_cursor:
                    page = await client.list_tools(cursor=page.next_cursor)
                    tools += page.tools
                starting.deadline = float("inf")
                ready.set_result((client, tools))
                await anyio.sleep_forever()
    except Exception as error:
        if not ready.done():
            ready.set_exception(error)


async def _transport(launch: McpLaunch, job: Job, log: Path, stack: AsyncExitStack) -> Any:
    if launch.url:
        http = httpx2.AsyncClient(headers=launch.headers, timeout=httpx2.Timeout(30, read=None))
        return streamable_http_client(launch.url, http_client=await stack.enter_async_context(http))
    env = {**without_secrets(job.env), **launch.env}
    command, *args = confined_command([launch.command or "", *launch.args], job, env)
    server = StdioServerParameters(command=command, args=args, env=env, cwd=job.workspace)
    return stdio_client(server, stack.enter_context(log.open("w", encoding="utf-8")))


def _tools(portal: BlockingPortal, launch: McpLaunch, log: Path, ready: Future[Connection]) -> list[Tool]:
    try:
        client, offered = _awaited(ready)
    except Exception as error:
        raise EngineFault("missing", _failure(launch.name, "did not start", error, log)) from None
    return [_tool(portal, client, launch.name, tool, log) for tool in offered]


def _failure(server: str, what: str, error: Exception, log: Path) -> str:
    said = clip(redact(log.read_text(encoding="utf-8", errors="replace")).strip(), 600) if log.exists() else ""
    return f"the MCP server {server!r} {what}: {_reason(error)}\n{said}".strip()


def _tool(portal: BlockingPortal, client: Client, server: str, tool: McpTool, log: Path) -> Tool:
    class Arguments(BaseModel):
        """The server checks them against its own schema."""

        model_config = ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return {"type": "object", **tool.input_schema}

    def run(arguments: Arguments) -> str:
        try:
            result = _awaited(portal.start_task_soon(client.call_tool, tool.name, arguments.model_extra))
        except ConnectionClosedError as error:
            raise EngineFault("crash", _failure(server, f"was lost in a call of {tool.name}", error, log)) from None
        except Exception as error:
            raise ToolFailure(f"The server failed: {_reason(error)}") from error
        if result.is_error:
            raise ToolFailure(_text(result))
        return _text(result)

    return Tool(f"mcp__{server}__{tool.name}", tool.description or tool.name, Arguments, run)


def _awaited(future: Future[T]) -> T:
    while not wait([future], POLL_SECONDS).done:
        check_stop()
    return future.result()


def _text(result: CallToolResult) -> str:
    return "\n".join(map(_part_text, result.content)) or json.dumps(result.structured_content, ensure_ascii=False)


def _part_text(part: ContentBlock) -> str:
    if isinstance(part, TextContent):
        return part.text
    if isinstance(part, EmbeddedResource) and isinstance(part.resource, TextResourceContents):
        return f"[resource {part.resource.uri}]\n{part.resource.text}"
    return f"[resource {part.uri}]" if isinstance(part, ResourceLink) else f"[{part.type} content]"


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
