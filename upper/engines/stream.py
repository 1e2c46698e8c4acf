"""What all agents' event streams are read into."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from upper.engines.protocol import Fault
from upper.models.agents.events import Json, api_fault
from upper.models.usage import Usage
from upper.suite.transcript import Entry, ToolResult, ToolUse
from upper.system.process import Finished
from upper.system.secrets import redact
from upper.system.text import clip

STEP_LIMIT = "the agent reached its limit of steps (engine.kwargs.max_steps)"
_MAX_RESULT_CHARACTERS = 100_000


@dataclass(frozen=True)
class ModelRequest:
    """One request of the agent or a subagent. Each has its own price, since a long one may cost more a token."""

    model: str | None
    usage: Usage
    cache_write_tokens: int = 0


def call_entry(call_id: str, name: str, arguments: dict[str, Any]) -> Entry:
    return Entry(role="tool_call", tool_call=ToolUse(id=call_id, name=name, arguments=arguments))


def result_entry(call_id: str, content: str, failed: bool) -> Entry:
    status = "error" if failed else "success"
    result = ToolResult(call_id=call_id, status=status, content=clip(redact(content), _MAX_RESULT_CHARACTERS))
    return Entry(role="tool_result", tool_result=result)


class Stream(ABC):
    """One run of an agent, read as it happens."""

    def __init__(self, max_steps: int | None = None) -> None:
        self.entries: list[Entry] = []
        self.session_id = ""
        self.model: str | None = None
        self.version: str | None = None
        self.usage = Usage()
        """As the agent counts it, which may be over the whole session."""
        self.requests: list[ModelRequest] = []
        """Those of this run, as far as they are known."""
        self.counting = False
        """The tokens of the latest request are still to be reported."""
        self.denials: list[str] = []
        self.commands: list[str] | None = None
        """The names that the user can invoke, if the agent lists them."""
        self.command_error = ""
        """Why the command that the user invoked did not reach the model."""
        self.finished = False
        """The agent said that its turn is over. Without that, exit code 0 proves nothing."""
        self.fault: Fault | None = None
        self.error = ""
        self.hopeless = False
        """There is no use in waiting for the agent to give up."""
        self.retrying = ""
        """The model's error that the agent is waiting out."""
        self._max_steps, self._steps = max_steps, 0

    @abstractmethod
    def read(self, event: Json) -> None: ...

    def close(self, done: Finished) -> None:  # noqa: B027
        """For what an agent tells only through its exit code or its log."""

    @property
    def final_message(self) -> str:
        return next((entry.content or "" for entry in reversed(self.entries) if entry.role == "assistant"), "")

    def fail(self, message: str, fault: Fault | None = None, *, hopeless: bool = False) -> None:
        """The first failure is the cause of any later one."""
        self.hopeless |= hopeless
        if not self.fault:
            self.fault, self.error = fault or api_fault(message) or "crash", message

    def add_subagent_steps(self, entries: list[Entry]) -> None:
        """Put them before the reply that ends the turn."""
        end = len(self.entries)
        if self.entries and self.entries[-1].role == "assistant":
            end -= 1
        self.entries[end:end] = entries

    def _said(self, text: str) -> None:
        if text.strip():
            self._add(Entry(role="assistant", content=text))

    def _called(self, call_id: str, name: str, arguments: dict[str, Any]) -> None:
        self._add(call_entry(call_id, name, arguments))

    def _returned(self, call_id: str, content: str, failed: bool) -> None:
        self._add(result_entry(call_id, content, failed))

    def _add(self, entry: Entry) -> None:
        self.retrying = ""
        self.entries.append(entry)

    def _stepped(self) -> None:
        """For agents that have no limit of their own: one more step ended in a tool call."""
        self._steps += 1
        if self._max_steps and self._steps >= self._max_steps:
            self.fail(STEP_LIMIT, "turn_limit", hopeless=True)
