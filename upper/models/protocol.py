"""What every provider takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel, Field

from upper.documents import Picture
from upper.models.usage import Usage
from upper.system.errors import UpperError
from upper.system.events import Event
from upper.system.text import clip

OnText = Callable[[str], None]
Fault = Literal["auth", "rate_limit", "unavailable", "timeout", "too_long", "refused", "bad_reply", "bad_request"]


class ModelError(UpperError):
    """A call that failed for good, after any retries. The message names the setting to change."""

    def __init__(self, message: str, fault: Fault = "unavailable") -> None:
        super().__init__(message)
        self.args = (message, fault)
        self.fault = fault


@dataclass(frozen=True)
class RateLimited(Event):
    """A provider answered 429. The call itself waits and tries again."""

    model: str
    wait_seconds: float = 0.0


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any]
    malformed: str | None = None
    """What the model wrote, if that was no JSON object. `arguments` is then empty."""


class Message(BaseModel):
    role: Literal["user", "assistant", "tool"]
    content: str = ""
    tool_calls: list[ToolCall] = []
    tool_call_id: str | None = None
    is_error: bool = False
    pictures: list[Picture] = Field([], exclude=True)
    """Shown after the text, where the model takes pictures. They are never stored."""
    provider_data: Any = None
    """JSON that the provider wants back unchanged, such as thinking blocks."""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    schema: dict[str, Any] | None = None
    """The JSON Schema that the reply's text must follow."""
    max_tokens: int | None = None
    temperature: float | None = None
    """A wish, dropped where the provider has no such setting."""
    timeout: float | None = None
    schema_explained: bool = False
    """The prompt already says what form the reply has, so the schema is only there to be enforced."""


@dataclass(frozen=True)
class Reply:
    message: Message
    usage: Usage = field(default_factory=Usage)
    stop: Literal["end", "tool_use", "length", "refusal"] = "end"
    saw_pictures: bool = False
    """Whether the request had pictures, and they reached the model."""
    stop_details: str = ""
    """Why the provider refused, where it says."""

    def refusal_by(self, model: str) -> ModelError:
        reason = clip(self.stop_details or self.message.content, 400) or "no reason given"
        return ModelError(f"{model} refused to answer: {reason}", "refused")


class Model(Protocol):
    """Safe to share between threads. One without native tool calls picks its action through structured output."""

    @property
    def name(self) -> str:
        """As the user writes it: `anthropic/NAME`, `claude-cli`."""

    @property
    def small(self) -> bool:
        """Too weak to investigate: it gets one narrow question at a time."""

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply: ...
