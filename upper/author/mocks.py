"""Stand-ins for the MCP tools that a generated case would otherwise call for real."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from upper.suite.model import McpServer, MockTool, Rule, ToolRule

Expectation = Literal["either", "called", "not_called"]


class MockedTool(BaseModel):
    server: str
    tool: str
    description: str = ""
    parameters: list[str] = Field([], description="The names of its arguments.")
    response: str = "ok"
    expect: Expectation = "either"


def mock_problems(tools: Sequence[MockedTool]) -> Iterator[str]:
    for name in dict.fromkeys(name for tool in tools for name in (tool.server, tool.tool)):
        if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) or name.startswith("mcp__"):
            yield f"{name!r} must be the bare name of an MCP server or tool: letters, digits, _ and -"


def mock_servers(tools: Sequence[MockedTool]) -> list[McpServer]:
    return [
        McpServer(name=server, mode="mocked", tools=[_mock(tool) for tool in tools if tool.server == server])
        for server in dict.fromkeys(tool.server for tool in tools)
    ]


def call_rules(tools: Sequence[MockedTool], expect: Expectation) -> list[Rule]:
    names = (f"mcp__{tool.server}__{tool.tool}" for tool in tools if tool.expect == expect)
    return [ToolRule(kind="tool_called", name=name) for name in names]


def _mock(tool: MockedTool) -> MockTool:
    schema = {"type": "object", "properties": {name: {"description": name} for name in tool.parameters}}
    return MockTool(name=tool.tool, description=tool.description, input_schema=schema, response=tool.response)
