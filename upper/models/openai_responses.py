"""The Responses API. OpenAI's reasoning models take tools nowhere else."""

import json
import re
from collections.abc import Iterable

from upper.models.openai_chat import openai_client
from upper.models.prices import price
from upper.models.protocol import Message, OnText, Reply, Request, ToolCall
from upper.models.schemas import strict_schema, system_with_schema
from upper.models.usage import Usage
from upper.models.wire import (
    THINKING_TOKENS,
    CallFailed,
    Endpoint,
    Json,
    events_of,
    failure_in_stream,
    failures_of,
    sendable,
    tool_call,
)

_OPTIONAL = {
    "temperature": ("temperature",),
    "reasoning": ("encrypted", "include"),
    "json_schema": ("schema", "text.format"),
    "stream": ("stream",),
}
_REASONING_REFUSED = re.compile(r"invalid_encrypted_content|could not be (verified|decrypted)")


class ResponsesWire:
    optional = _OPTIONAL

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._refused: set[str] = set()

    def send(self, request: Request, on_text: OnText, without: frozenset[str]) -> Reply:
        import openai

        body = sendable(self._body(request, without))
        responses = openai_client(self._endpoint.credentials).responses.with_streaming_response
        try:
            with failures_of(openai), responses.create(**body) as response:
                return self._reply(_final(events_of(openai, response, _as_events, body["stream"]), on_text))
        except CallFailed as failure:
            sealed = {item["encrypted_content"] for item in body["input"] if item.get("type") == "reasoning"}
            if not (sealed and _REASONING_REFUSED.search(f"{failure.message} {failure.body}")):
                raise
        # Only this conversation goes on without its earlier reasoning.
        self._refused |= sealed
        return self.send(request, on_text, without)

    def _body(self, request: Request, without: frozenset[str]) -> Json:
        strict = strict_schema(request.schema) if request.schema and "json_schema" not in without else None
        body: Json = {
            "model": self._endpoint.model,
            "instructions": request.system if strict else system_with_schema(request),
            "input": [item for message in request.messages for item in self._items(message, without)],
            "stream": "stream" not in without,
            "store": False,
        }
        if "reasoning" not in without:
            body["include"] = ["reasoning.encrypted_content"]
        if request.max_tokens:
            body["max_output_tokens"] = request.max_tokens + THINKING_TOKENS
        if request.temperature is not None and "temperature" not in without:
            body["temperature"] = request.temperature
        if request.tools:
            body["tools"] = [{"type": "function", "strict": False, **vars(tool)} for tool in request.tools]
        if strict:
            body["text"] = {"format": {"type": "json_schema", "name": "reply", "schema": strict, "strict": True}}
        return body

    def _items(self, message: Message, without: frozenset[str]) -> list[Json]:
        if message.role == "tool":
            return [{"type": "function_call_output", "call_id": message.tool_call_id, "output": message.content}]
        kept = message.provider_data.get(self._endpoint.name) if isinstance(message.provider_data, dict) else None
        if not isinstance(kept, dict) or kept["said"] != _plain_items(message):
            return _plain_items(message)
        items = []
        for item in kept["items"]:
            sealed = item.get("encrypted_content")
            if not sealed or ("reasoning" not in without and sealed not in self._refused):
                items.append(item)
        return items

    def _reply(self, response: Json) -> Reply:
        output = response["output"]
        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
        message = Message(role="assistant")
        items: list[Json] = []
        for item in output:
            if item["type"] == "reasoning" and item.get("encrypted_content"):
                items.append({"type": "reasoning", "summary": [], "encrypted_content": item["encrypted_content"]})
            elif item["type"] == "function_call":
                message.tool_calls.append(tool_call(item["call_id"], item["name"], item["arguments"]))
                items.append(_call_item(message.tool_calls[-1]))
            elif item["type"] == "message":
                items.append(_message_item(item))
        said = [item for item in items if "content" in item]
        # Commentary is what the model says on its way, and would spoil an answer that must be JSON.
        answer = [item for item in said if item.get("phase") == "final_answer"] or said
        message.content = "".join(item["content"] for item in answer)
        # The API refuses reasoning that nothing follows.
        while items and items[-1].get("type") == "reasoning":
            items.pop()
        message.provider_data = {self._endpoint.name: {"items": items, "said": _plain_items(message)}}
        usage = self._usage(response.get("usage") or {})
        cut = (response.get("incomplete_details") or {}).get("reason")
        if cut == "content_filter" or any(part["type"] == "refusal" for part in parts):
            return Reply(message, usage, "refusal")
        return Reply(message, usage, "length" if cut else "tool_use" if message.tool_calls else "end")

    def _usage(self, counts: Json) -> Usage:
        details = counts.get("input_tokens_details") or {}
        usage = Usage(
            input_tokens=counts.get("input_tokens") or 0,
            output_tokens=counts.get("output_tokens") or 0,
            cached_tokens=details.get("cached_tokens") or 0,
        )
        written = details.get("cache_write_tokens") or 0
        cost = price(self._endpoint.provider, self._endpoint.model, usage, cache_write_tokens=written)
        return usage.model_copy(update={"cost_usd": cost})


def _plain_items(message: Message) -> list[Json]:
    items: list[Json] = [{"role": message.role, "content": _content(message)}] if message.content else []
    return items + [_call_item(call) for call in message.tool_calls]


def _call_item(call: ToolCall) -> Json:
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}


def _message_item(output: Json) -> Json:
    """A message of the model's as it goes back, with the `phase` that tells commentary from the final answer."""
    text = "".join(part.get("text") or part.get("refusal") or "" for part in output["content"])
    item = {"role": "assistant", "content": text}
    if output.get("phase"):
        item["phase"] = output["phase"]
    return item


def _content(message: Message) -> str | list[Json]:
    if not message.pictures:
        return message.content
    parts: list[Json] = [{"type": "input_text", "text": message.content}]
    for picture in message.pictures:
        parts.append({"type": "input_text", "text": picture.caption})
        parts.append({"type": "input_image", "image_url": picture.data_url, "detail": "auto"})
    return parts


def _as_events(response: Json) -> list[Json]:
    parts = [part for item in response["output"] if item["type"] == "message" for part in item["content"]]
    text = {"type": "response.output_text.delta", "delta": "".join(part.get("text", "") for part in parts)}
    return [text, {"type": "response.completed", "response": response}]


def _final(events: Iterable[Json], on_text: OnText) -> Json:
    for event in events:
        kind = event.get("type")
        on_text(event["delta"] if kind == "response.output_text.delta" else "")
        if kind in ("error", "response.failed"):
            error = event.get("response", {}).get("error") or event
            raise failure_in_stream(error)
        if kind in ("response.completed", "response.incomplete"):
            return dict(event["response"])
    raise CallFailed(None, "the reply broke off")
