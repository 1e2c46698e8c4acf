"""The transcript that every engine gives, in skill-up's shape, which judge scripts read."""

from typing import Any, Literal

from pydantic import BaseModel


class ToolUse(BaseModel):
    id: str = ""
    name: str
    arguments: dict[str, Any] = {}


class ToolResult(BaseModel):
    call_id: str = ""
    status: str = "success"
    content: str = ""
    duration_ms: int = 0


class Entry(BaseModel):
    role: Literal["user", "assistant", "tool_call", "tool_result", "error"]
    content: str | None = None
    turn: int | None = None
    tool_call: ToolUse | None = None
    tool_result: ToolResult | None = None
    timestamp: str | None = None
