"""Let a model call tools until it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from upper.documents import Picture
from upper.models.protocol import Message, Model, ModelError, OnText, Request, ToolCall, ToolSpec
from upper.models.structured import describe
from upper.models.waiting import time_limit
from upper.system.secrets import redact
from upper.system.stop import check_stop
from upper.system.text import BrokenText, clip

LoopEnd = Literal["reply", "final_tool", "max_steps"]
Mask = Callable[[str], str]
MAX_RESULT_CHARACTERS = 100_000


class ToolFailure(Exception):
    """Goes to the model as the tool's result, so it should say what to do instead."""


class ToolOutput(str):
    """A tool's text, with pictures to show beside it."""

    pictures: Sequence[Picture]

    def __new__(cls, text: str, pictures: Sequence[Picture] = ()) -> "ToolOutput":
        output = super().__new__(cls, text)
        output.pictures = pictures
        return output


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    shape: type[BaseModel]
    run: Callable[[Any], str]
    """Takes an instance of `shape`."""
    final: bool = False
    """The loop ends once it has run without failing."""

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.shape.model_json_schema())


def run_tools(
    model: Model,
    system: str,
    messages: list[Message],
    tools: Sequence[Tool],
    *,
    max_steps: int,
    on_text: OnText | None = None,
    on_message: Callable[[Message], None] | None = None,
    timeout: float | None = None,
    mask: Mask = redact,
    max_broken_steps: int | None = None,
) -> LoopEnd:
    """Appends to `messages`, and tells `on_message` of each. A step is one model call; `timeout` covers them all.

    After `max_broken_steps` in a row with no call that fits any tool, it raises ModelError.
    However this ends, every call in `messages` has a result, so the conversation can go on.
    """
    specs, by_name = [tool.spec for tool in tools], {tool.name: tool for tool in tools}

    def add(message: Message) -> None:
        messages.append(message)
        if on_message:
            on_message(message)

    broken_steps = 0
    try:
        with time_limit(timeout, model.name):
            for _ in range(max_steps):
                reply = model.complete(Request(system, tuple(messages), specs), on_text)
                if reply.stop == "refusal":
                    raise reply.refusal_by(model.name)
                add(reply.message)
                if not reply.message.tool_calls:
                    return "reply"
                for call in reply.message.tool_calls:
                    check_stop()
                    add(result := _result(call, by_name, mask, cut_off=reply.stop == "length"))
                    if not result.is_error and by_name[call.name].final:
                        return "final_tool"
                usable = any(_fits_a_tool(call, by_name) for call in reply.message.tool_calls)
                broken_steps = 0 if usable else broken_steps + 1
                if broken_steps == max_broken_steps:
                    problem = f"sent broken tool calls {broken_steps} times in a row. {clip(result.content, 300)}"
                    raise ModelError(f"{model.name} {problem}", "bad_reply")
        return "max_steps"
    finally:
        messages += [_answer(call, "Interrupted: this call has no result.", True) for call in _unanswered(messages)]


def _result(call: ToolCall, tools: dict[str, Tool], mask: Mask, cut_off: bool) -> Message:
    try:
        if call.name not in tools:
            raise ToolFailure(f"There is no tool {call.name!r}. The tools are: {', '.join(tools)}.")
        if call.malformed is not None and cut_off:
            raise ToolFailure("The call was cut off at the length limit and did not run. Make smaller calls.")
        if call.malformed is not None:
            raise ToolFailure(f"The arguments are not a JSON object: {clip(call.malformed, 300)}")
        tool = tools[call.name]
        output = tool.run(_arguments(call, tool))
        pictures = output.pictures if isinstance(output, ToolOutput) else ()
        return _answer(call, mask(output), False, pictures)
    except (ToolFailure, BrokenText) as failure:
        return _answer(call, mask(str(failure)), True)


def _fits_a_tool(call: ToolCall, tools: dict[str, Tool]) -> bool:
    if call.name not in tools or call.malformed is not None:
        return False
    try:
        _arguments(call, tools[call.name])
    except ToolFailure:
        return False
    return True


def _arguments(call: ToolCall, tool: Tool) -> BaseModel:
    try:
        return tool.shape.model_validate(call.arguments)
    except ValidationError as error:
        raise ToolFailure(f"The arguments do not fit the tool: {describe(error)}") from error


def _answer(call: ToolCall, text: str, is_error: bool, pictures: Sequence[Picture] = ()) -> Message:
    content = clip(text, MAX_RESULT_CHARACTERS)
    return Message(role="tool", content=content, tool_call_id=call.id, is_error=is_error, pictures=list(pictures))


def _unanswered(messages: Sequence[Message]) -> list[ToolCall]:
    answered = set()
    for message in reversed(messages):
        if message.role != "tool":
            return [call for call in message.tool_calls if call.id not in answered]
        answered.add(message.tool_call_id)
    return []
