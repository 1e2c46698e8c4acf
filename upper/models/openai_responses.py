"""The Responses API. OpenAI's reasoning models take tools nowhere else."""

import json
from collections.abc import Iterable

from upper.models.openai_chat import openai_client
from upper.models.prices import price
from upper.models.protocol import Message, OnText, Reply, Request
from upper.models.schemas import strict_schema, system_with_schema
from upper.models.usage import Usage
from upper.models.wire import (
    THINKING_TOKENS,
    CallFailed,
    Endpoint,
    Json,
    error_text,
    events_of,
    failures_of,
    sendable,
    stream_status,
    tool_call,
)

_OPTIONAL = {
    "temperature": ("temperature",),
    "reasoning": ("encrypted", "include"),
    "json_schema": ("schema", "text.format"),
    "stream": ("stream",),
}


class ResponsesWire:
    optional = _OPTIONAL

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def send(self, request: Request, on_text: OnText, without: frozenset[str]) -> Reply:
        import openai

        body = sendable(self._body(request, without))
        with failures_of(openai):
            responses = openai_client(self._endpoint.credentials).responses
            with responses.with_streaming_response.create(**body) as response:
                return self._reply(_final(events_of(openai, response, _as_events, body["stream"]), on_text))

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
        kept = message.provider_data if isinstance(message.provider_data, dict) and "reasoning" not in without else {}
        items: list[Json] = list(kept.get(self._endpoint.name, []))
        if message.content:
            items.append({"role": message.role, "content": _content(message)})
        for call in message.tool_calls:
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            items.append({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
        return items

    def _reply(self, response: Json) -> Reply:
        output = response["output"]
        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
        calls = [tool_call(i["call_id"], i["name"], i["arguments"]) for i in output if i["type"] == "function_call"]
        reasoning = [
            {"type": "reasoning", "summary": [], "encrypted_content": item["encrypted_content"]}
            for item in output
            if item["type"] == "reasoning" and item.get("encrypted_content")
        ]
        message = Message(
            role="assistant",
            content="".join(part.get("text") or part.get("refusal") or "" for part in parts),
            tool_calls=calls,
            provider_data={self._endpoint.name: reasoning} if reasoning and calls else None,
        )
        usage = self._usage(response.get("usage") or {})
        cut = (response.get("incomplete_details") or {}).get("reason")
        if cut == "content_filter" or any(part["type"] == "refusal" for part in parts):
            return Reply(message, usage, "refusal")
        return Reply(message, usage, "length" if cut else "tool_use" if calls else "end")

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
            raise CallFailed(stream_status(error), error_text(error))
        if kind in ("response.completed", "response.incomplete"):
            return dict(event["response"])
    raise CallFailed(None, "the reply broke off")
