"""MCP servers, real and mocked."""

from upper.suite.fields import Fields
from upper.suite.model import McpServer, MockTool

_CONNECTION_KEYS = "transport command args endpoint env headers required_env tools tool_responses"


def read_servers(parent: Fields, *, mocked_only: bool = False) -> list[McpServer]:
    servers: dict[str, McpServer] = {}
    for entry in parent.section("mcp", "servers").sections("servers", f"name mode config_ref {_CONNECTION_KEYS}"):
        server = _server(entry)
        if server.name in servers:
            entry.error(f"duplicate MCP server `{server.name}`", "name")
        if mocked_only and server.mode == "real":
            entry.error("a case's MCP servers must be `mocked`; declare real ones in the suite's file", "mode")
        servers[server.name] = server
    return list(servers.values())


def _server(entry: Fields) -> McpServer:
    path = entry.existing("config_ref")
    source = entry.source.loading.shared_source(path) if path else None
    config = Fields(source, source.root, "", _CONNECTION_KEYS, "name mode description") if source else entry

    def holder(key: str) -> Fields:
        return entry if entry.has(key) else config

    name = entry.required("name")
    entry.need("mode")
    command, endpoint = holder("command").text("command"), holder("endpoint").text("endpoint")
    transport = holder("transport").choice("transport", ("stdio", "http"))
    if entry.choice("mode", ("real", "mocked")) != "real":
        if command or endpoint or transport == "http":
            entry.error("a mocked server runs over stdio and takes no `command` or `endpoint`")
        if name != "filesystem":
            entry.need_any("config_ref tools tool_responses")
        return McpServer(name=name, mode="mocked", tools=_tools(holder("tools"), holder("tool_responses")))
    is_stdio = transport == "stdio" or (transport is None and bool(command))
    if not (command if is_stdio else endpoint):
        entry.error(f"the server `{name}` needs a `command` for stdio or an `endpoint` for http")
    return McpServer(
        name=name,
        mode="real",
        transport="stdio" if is_stdio else "http",
        command=command,
        args=holder("args").texts("args", blank=True),
        endpoint=endpoint,
        env=config.text_map("env") | entry.text_map("env"),
        headers=config.text_map("headers") | entry.text_map("headers"),
        required_env=holder("required_env").texts("required_env"),
    )


def _tools(newer: Fields, older: Fields) -> list[MockTool]:
    tools = {}
    for name, node in newer.mapping("tools").items():
        tool = Fields(newer.source, node, f"tools.{name}", "response description input_schema is_error")
        schema = tool.data_map("input_schema") or {"type": "object"}
        if schema.get("type") != "object":
            tool.error(f"{tool.name('input_schema')} must have `type: object`", "input_schema")
        tools[name] = MockTool(
            name=name,
            description=tool.text("description") or "",
            input_schema=schema,
            response=tool.data("response"),
            is_error=bool(tool.flag("is_error")),
        )
    for name, node in older.mapping("tool_responses").items():
        if name in tools:
            older.source.report("error", f"`{name}` is in both `tools` and `tool_responses`", node.line)
        tools[name] = MockTool(name=name, response=node.data())
    return list(tools.values())
