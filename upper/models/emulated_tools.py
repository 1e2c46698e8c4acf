"""Tool calls through structured output, for models that have none of their own."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, model_validator

from upper.models.protocol import Message, Model, ModelError, OnText, Reply, Request, ToolCall, ToolSpec
from upper.models.schemas import Schema, strict_schema
from upper.models.structured import CORRECTIONS, read_as
from upper.models.usage import Usage
from upper.models.wire import tool_call
from upper.models.wrapper import ModelWrapper
from upper.system.prompts import quote, render


class _Call(BaseModel):
    name: str
    arguments: Any = {}


class _Action(BaseModel):
    tool_calls: list[_Call] = []
    message: str = ""

    @model_validator(mode="after")
    def _says_something(self) -> "_Action":
        if not self.model_fields_set:
            raise ValueError("it has neither `tool_calls` nor `message`")
        return self


@dataclass(frozen=True)
class _Emulating(ModelWrapper):
    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        if request.tools:
            return complete_with_emulated_tools(self.model, request, on_text)
        return self.model.complete(request, on_text)


def with_emulated_tools(model: Model) -> Model:
    return _Emulating(model)


def complete_with_emulated_tools(model: Model, request: Request, on_text: OnText | None) -> Reply:
    listed = [(tool, json.dumps(tool.parameters, ensure_ascii=False)) for tool in request.tools]
    system = f"{request.system}\n\n{render('models/tools', tools=listed)}".strip()
    plain = replace(request, system=system, tools=(), schema=_action_schema(request.tools))
    messages, usage, problem = _as_text(request.messages), Usage(), ""
    for _ in range(CORRECTIONS + 1):
        reply = model.complete(replace(plain, messages=tuple(messages)))
        usage += reply.usage
        if reply.stop == "refusal":
            return replace(reply, usage=usage)
        try:
            action = _read_action(reply)
        except ValueError as error:
            problem = str(error)
            correction = render("models/correction", problem=problem, cut_off=reply.stop == "length")
            messages += [reply.message, Message(role="user", content=correction)]
            continue
        if on_text and action.message:
            on_text(action.message)
        calls = [_tool_call(call) for call in action.tool_calls]
        message = Message(role="assistant", content=action.message, tool_calls=calls)
        return Reply(message, usage, "tool_use" if calls else "end")
    raise ModelError(f"{model.name} chose no usable action in {CORRECTIONS + 1} tries: {problem}", "bad_reply")


def _read_action(reply: Reply) -> _Action:
    text = reply.message.content
    try:
        return read_as(text, _Action, cut_off=reply.stop == "length")
    except ValueError:
        # Prose that makes no attempt at the envelope is simply the answer.
        if text.strip() and '"tool_calls"' not in text and '"message"' not in text and reply.stop != "length":
            return _Action(message=text)
        raise


def _tool_call(call: _Call) -> ToolCall:
    made = tool_call(None, call.name, call.arguments)
    return made.model_copy(update={"arguments": {k: v for k, v in made.arguments.items() if v is not None}})


def _action_schema(tools: Sequence[ToolSpec]) -> Schema:
    calls = [_closed(name={"type": "string", "enum": [tool.name]}, arguments=_arguments(tool)) for tool in tools]
    return _closed(tool_calls={"type": "array", "items": {"anyOf": calls}}, message={"type": "string"})


def _arguments(tool: ToolSpec) -> Schema:
    """Strict decoding wants every key, so an optional one may be null."""
    strict = strict_schema(tool.parameters)
    if strict is None or "properties" not in strict:
        return {"type": "string", "description": "The arguments, as the text of a JSON object."}
    required = tool.parameters.get("required", [])
    properties = strict["properties"].items()
    return _closed(**{k: v if k in required else {"anyOf": [v, {"type": "null"}]} for k, v in properties})


def _closed(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _as_text(messages: Sequence[Message]) -> list[Message]:
    names = {call.id: call.name for message in messages for call in message.tool_calls}
    plain: list[Message] = []
    for message in messages:
        if message.role == "assistant":
            calls = [{"name": call.name, "arguments": call.arguments} for call in message.tool_calls]
            action = json.dumps({"tool_calls": calls, "message": message.content}, ensure_ascii=False)
            plain.append(Message(role="assistant", content=action))
            continue
        text = message.content
        if message.role == "tool":
            heading = f"{'Error from' if message.is_error else 'Result of'} {names.get(message.tool_call_id or '')}"
            text = f"{heading}:\n{quote(text, 'result')}"
        pictures = message.pictures
        # Many chat templates insist that the roles alternate.
        if plain and plain[-1].role == "user":
            earlier = plain.pop()
            text = f"{earlier.content}\n\n{text}"
            pictures = [*earlier.pictures, *pictures]
        plain.append(Message(role="user", content=text, pictures=pictures))
    return plain
