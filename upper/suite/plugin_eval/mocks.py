"""The mocked MCP servers of a case: `mocks/SERVER/TOOL.md`, in the suite, a group or the case."""

import os
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from upper.skill.document import Node
from upper.skill.plugin import Plugin
from upper.suite.fields import Fields
from upper.suite.loading import Loading
from upper.suite.model import CallInputRule, McpServer, MockTool
from upper.suite.plugin_eval.markdown import read_page
from upper.suite.plugin_eval.values import javascript_pattern, path_in_case

_JSON_TYPES = ("string", "number", "boolean", "array", "object")
_FILE = re.compile(r"\{\{\s*file:((?:\{\{.*?\}\}|[^{}])*)\}\}")
_INPUT = re.compile(r"\{\{\s*input\.")
_SCHEMAS = "_tools.json"


@dataclass
class Mocks:
    servers: list[McpServer] = field(default_factory=list)
    conditions: list[CallInputRule] = field(default_factory=list)
    """What the mocks `expect` of their input."""


def read_mocks(loading: Loading, plugin: Plugin, suite: str, case: str) -> Mocks:
    mocks = Mocks()
    for server, files in _nearest_files(loading, suite, case).items():
        # Claude Code puts this prefix on a server that the plugin brings, and graders name the tool with it.
        name = f"plugin_{plugin.name}_{server}" if server in plugin.server_names else server
        name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        schemas = _schemas(loading, files.pop(_SCHEMAS, None))
        tools = []
        for path in files.values():
            page = read_page(loading, path)
            if page is None:
                continue
            fields = Fields(page.source, page.source.root, "", "type error expect", "tools abort_when")
            if fields.text("type") == "agent":
                fields.error("upper cannot have a model play a mocked server; give this tool a fixed answer", "type")
            tool = PurePosixPath(path).stem
            tools.append(_tool(fields, tool, page.body, schemas.get(tool, {})))
            for key, node in fields.mapping("expect").items():
                mocks.conditions.append(_condition(fields, f"mcp__{name}__{tool}", key, node))
        mocks.servers.append(McpServer(name=name, mode="mocked", tools=tools))
    return mocks


def _nearest_files(loading: Loading, suite: str, case: str) -> dict[str, dict[str, str]]:
    """Return each server's files by their names."""
    found: dict[str, dict[str, str]] = {}
    below_suite = PurePosixPath(os.path.relpath(loading.shown(case), loading.shown(suite)))
    for step in (*reversed(below_suite.parents), below_suite):
        folder = os.path.normpath(f"{suite}/{step}/mocks")
        if not loading.is_folder(folder):
            continue
        for server in sorted(os.listdir(loading.locate(folder))):
            for path in loading.listing(f"{folder}/{server}", ".md", _SCHEMAS):
                found.setdefault(server, {})[os.path.basename(path)] = path
    return found


def _schemas(loading: Loading, path: str | None) -> dict[str, dict[str, Any]]:
    source = loading.shared_source(path) if path else None
    if source is None:
        return {}
    listed = (source.root.get("tools") or source.root).data()
    if not isinstance(listed, list) or not all(isinstance(tool, dict) for tool in listed):
        source.report("error", "this file must hold the server's answer to tools/list", 1)
        return {}
    return {str(tool.get("name")): tool for tool in listed}


def _tool(fields: Fields, name: str, body: str, schema: dict[str, Any]) -> MockTool:
    def file_text(match: re.Match[str]) -> str:
        if "{{" in match[1]:
            fields.error(f"upper cannot choose a mock's file by the call's input, as `{match[0]}` does")
            return ""
        path = path_in_case(fields, "file", match[1].strip(), os.path.dirname(fields.source.path))
        return fields.read_file("file", path).decode(errors="replace") if path else ""

    input_schema = schema.get("inputSchema")
    return MockTool(
        name=name,
        description=str(schema.get("description") or ""),
        input_schema=input_schema if isinstance(input_schema, dict) else {"type": "object"},
        response=_INPUT.sub("{{params.", _FILE.sub(file_text, body)),
        is_error=bool(fields.flag("error")),
    )


def _condition(fields: Fields, tool: str, key: str, node: Node) -> CallInputRule:
    """It is a type's name, a /pattern/, one value or a list of values."""
    if isinstance(node.value, list):
        return CallInputRule(tool=tool, key=key, values=[fields.scalar("expect", item) or "" for item in node.value])
    written = fields.scalar("expect", node) or ""
    if written in _JSON_TYPES:
        return CallInputRule(tool=tool, key=key, json_type=written)
    slashed = re.fullmatch(r"/(.+)/([is]*)", written)
    if slashed:
        pattern = javascript_pattern(fields, "expect", slashed[1], slashed[2])
        return CallInputRule(tool=tool, key=key, pattern=pattern, flags=slashed[2])
    return CallInputRule(tool=tool, key=key, values=[written])
