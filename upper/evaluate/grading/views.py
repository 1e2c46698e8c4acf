"""The parts of an agent's work that a check can look at, each as text."""

import json
from collections.abc import Sequence
from typing import Any

from upper.evaluate.artifacts import files_in
from upper.evaluate.grading.observed import Observed
from upper.suite.model import View
from upper.suite.patterns import glob_matches
from upper.suite.transcript import Entry
from upper.system.text import MAX_TEXT_BYTES, decode

_NAMES = {
    "reply": "the reply",
    "trace": "the trace",
    "created_files": "the list of created files",
    "mock_calls": "the list of calls to mocked tools",
}


def view_name(view: View) -> str:
    return _NAMES.get(view.source) or f"the file {view.path}"


def view_text(view: View, seen: Observed) -> str | None:
    """Return None for a file that is not there."""
    if view.source == "reply":
        return seen.reply
    if view.source == "trace":
        return _trace(seen)
    if view.source == "created_files":
        return "\n".join(seen.created_files)
    if view.source == "mock_calls":
        return _mock_calls(seen.transcript)
    texts = []
    for data in viewed_files(view, seen).values():
        decoded = decode(data)
        texts.append(decoded[0] if decoded else data.decode(errors="replace"))
    return "\n".join(texts) if texts else None


def viewed_files(view: View, seen: Observed) -> dict[str, bytes]:
    """Return the plain file at the view's path, or failing that, those that it matches as a glob."""
    if seen.workspace is None:
        return {}
    exact = seen.path(view.path)
    if exact and exact.is_file() and not exact.is_symlink():
        paths = {view.path: exact}
    else:
        paths = {name: path for name, path in files_in(seen.workspace) if glob_matches(name, [view.path])}
    found = {}
    for name, path in paths.items():
        with path.open("rb") as file:
            found[name] = file.read(MAX_TEXT_BYTES)
    return found


def compact_json(value: Any) -> str:
    """As JavaScript writes it, since the patterns were tried on that."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _trace(seen: Observed) -> str:
    """In the shape of Claude Code's stream, which leaves out the user's request and ends with the reply."""
    lines: list[dict[str, Any]] = []
    for entry in seen.transcript:
        if entry.tool_call:
            call = entry.tool_call
            lines.append(_message("assistant", type="tool_use", id=call.id, name=call.name, input=call.arguments))
        elif entry.tool_result:
            result = entry.tool_result
            failed = {} if result.status == "success" else {"is_error": True}
            lines.append(
                _message("user", tool_use_id=result.call_id, type="tool_result", content=result.content, **failed)
            )
        elif entry.role == "assistant":
            lines.append(_message("assistant", type="text", text=entry.content))
    lines.append({"result": seen.reply, "type": "result"})
    return "\n".join(map(compact_json, lines))


def _message(role: str, **block: Any) -> dict[str, Any]:
    return {"type": role, "message": {"role": role, "content": [block]}}


def _mock_calls(transcript: Sequence[Entry]) -> str:
    results = {entry.tool_result.call_id: entry.tool_result for entry in transcript if entry.tool_result}
    lines = []
    for entry in transcript:
        call = entry.tool_call
        if call is None or not call.name.startswith("mcp__"):
            continue
        line: dict[str, Any] = {"tool": call.name, "input": call.arguments}
        if call.id in results:
            line["output"] = results[call.id].content
            line["verdict"] = "ok" if results[call.id].status == "success" else "tool_error"
        lines.append(compact_json(line))
    return "\n".join(lines)
