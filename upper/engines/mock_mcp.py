"""A mocked MCP server on standard input and output: `python mock_mcp.py SPEC.json`.

It starts once per turn of every trial, so it needs nothing but the standard library.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

_PLACEHOLDER = re.compile(r"\{\{\s*params\.([\w.-]+)\s*(?:\|\s*default:\s*(?:'([^']*)'|\"([^\"]*)\"|(\S*?))\s*)?\}\}")
_PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_FILE_TOOLS = {
    "list_directory": ("List a folder of the workspace.", ["path"]),
    "read_file": ("Read a text file of the workspace.", ["path"]),
    "write_file": ("Write a text file in the workspace.", ["path", "content"]),
}


class _Refused(Exception):
    """With a JSON-RPC code and a message."""


class MockServer:
    def __init__(self, spec: dict[str, Any]) -> None:
        self._name = spec["name"]
        self._tools = {tool["name"]: tool for tool in spec["tools"]}
        self._root = Path(spec["root"]).resolve() if spec["root"] else None

    def reply(self, line: bytes) -> dict[str, Any] | None:
        """None for a notification."""
        try:
            request = json.loads(line)
        except ValueError:
            return {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "not JSON"}}
        if not isinstance(request, dict) or "id" not in request or "method" not in request:
            return None
        try:
            outcome = {"result": self._result(request["method"], _mapping(request.get("params")))}
        except _Refused as refusal:
            outcome = {"error": {"code": refusal.args[0], "message": refusal.args[1]}}
        return {"jsonrpc": "2.0", "id": request["id"], **outcome}

    def _result(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method == "initialize":
            asked = params.get("protocolVersion")
            return {
                "protocolVersion": asked if asked in _PROTOCOLS else _PROTOCOLS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": self._name, "version": "1"},
            }
        if method == "tools/list":
            return {"tools": self._listed()}
        if method == "tools/call":
            text, failed = self._call(str(params.get("name")), _mapping(params.get("arguments")))
            return {"content": [{"type": "text", "text": text}], "isError": failed}
        if method == "ping":
            return {}
        raise _Refused(-32601, f"unknown method {method}")

    def _listed(self) -> list[dict[str, Any]]:
        listed = {}
        for name, (description, keys) in _FILE_TOOLS.items() if self._root else ():
            schema = {"type": "object", "properties": {key: {"type": "string"} for key in keys}, "required": keys}
            listed[name] = (description, schema)
        for name, tool in self._tools.items():
            listed[name] = (tool["description"] or name, {"properties": {}, **tool["input_schema"]})
        return [{"name": name, "description": text, "inputSchema": schema} for name, (text, schema) in listed.items()]

    def _call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        if tool := self._tools.get(name):
            response = tool["response"]
            return _text(_filled(_mapping(response).get("default", response), arguments)), tool["is_error"]
        if not (self._root and name in _FILE_TOOLS):
            raise _Refused(-32602, f"unknown tool {name}")
        try:
            return _use_files(self._root, name, arguments), False
        except (OSError, ValueError) as error:
            return str(error), True


def _use_files(root: Path, tool: str, arguments: dict[str, Any]) -> str:
    relative = str(arguments.get("path") or ".")
    path = (root / relative).resolve()
    if not path.is_relative_to(root):
        raise ValueError(f"{relative} is outside the workspace")
    if tool == "list_directory":
        return "\n".join(sorted(entry.name + "/" * entry.is_dir() for entry in path.iterdir()))
    if tool == "read_file":
        return path.read_text(encoding="utf-8", errors="replace")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_text(arguments.get("content", "")), encoding="utf-8")
    return f"Wrote {relative}"


def _filled(value: Any, arguments: dict[str, Any]) -> Any:
    def argument(match: re.Match[str]) -> str:
        found: Any = arguments
        for key in match[1].split("."):
            found = _mapping(found).get(key)
        return (match[2] or match[3] or match[4] or "") if found is None else _text(found)

    if isinstance(value, dict):
        return {key: _filled(item, arguments) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, arguments) for item in value]
    return _PLACEHOLDER.sub(argument, value) if isinstance(value, str) else value


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


if __name__ == "__main__":
    server = MockServer(json.loads(Path(sys.argv[1]).read_bytes()))
    for received in sys.stdin.buffer:
        if received.strip() and (answer := server.reply(received)):
            sys.stdout.write(json.dumps(answer) + "\n")
            sys.stdout.flush()
