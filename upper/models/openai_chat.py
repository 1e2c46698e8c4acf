"""Chat Completions, as OpenAI-compatible servers and Ollama speak it."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

from upper.models.credentials import Credentials
from upper.models.prices import price
from upper.models.protocol import Message, OnText, Reply, Request
from upper.models.schemas import strict_schema, system_with_schema
from upper.models.usage import Usage
from upper.models.wire import (
    NO_KEY,
    THINKING_TOKENS,
    CallFailed,
    Endpoint,
    Json,
    events_of,
    failures_of,
    sendable,
    tool_call,
)

if TYPE_CHECKING:
    from openai import OpenAI

_OPTIONAL = {
    "stream_options": ("stream_options", "include_usage"),
    "max_completion_tokens": ("max_completion_tokens",),
    "temperature": ("temperature",),
    "json_schema": ("json_schema", "response_format", "schema", "grammar"),
    "json_object": ("json_object", "response_format"),
    "reasoning_effort": ("reasoning_effort", "reasoning value", "think value"),
    "stream": ("stream",),
}
_DATA_URL = re.compile(r"data:image/\w+;base64,[\w+/=]+")
_PICTURE_TOKENS = 1400
_THINKING = re.compile(r"\A\s*<think>.*?</think>\s*", re.DOTALL)


@cache
def openai_client(credentials: Credentials) -> "OpenAI":
    from openai import OpenAI

    url = credentials.base_url or "https://api.openai.com/v1"
    return OpenAI(api_key=credentials.api_key or NO_KEY, base_url=url, max_retries=0)


class ChatWire:
    optional = _OPTIONAL

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._thinks = False

    def send(self, request: Request, on_text: OnText, without: frozenset[str]) -> Reply:
        had_room = self._thinks or not request.max_tokens
        reply = self._post(request, on_text, without)
        if had_room or reply.stop != "length" or not self._thinks:
            return reply
        # Its thinking used up a limit that was meant for the answer.
        again = self._post(request, on_text, without)
        return replace(again, usage=reply.usage + again.usage)

    def _post(self, request: Request, on_text: OnText, without: frozenset[str]) -> Reply:
        import openai

        body = sendable(self._body(request, without))
        with failures_of(openai):
            completions = openai_client(self._endpoint.credentials).chat.completions
            with completions.with_streaming_response.create(**body) as response:
                return self._read(events_of(openai, response, lambda whole: [whole], body["stream"]), on_text, body)

    def _body(self, request: Request, without: frozenset[str]) -> Json:
        system = system_with_schema(request)
        messages = [*([{"role": "system", "content": system}] if system else []), *map(_message, request.messages)]
        body: Json = {"model": self._endpoint.model, "messages": messages, "stream": "stream" not in without}
        if body["stream"] and "stream_options" not in without:
            body["stream_options"] = {"include_usage": True}
        if request.max_tokens:
            limit = "max_tokens" if "max_completion_tokens" in without else "max_completion_tokens"
            body[limit] = request.max_tokens + (THINKING_TOKENS if self._thinks else 0)
            # Ollama's models think unless they are told not to, and a short answer needs none.
            if self._endpoint.provider == "ollama" and "reasoning_effort" not in without:
                body["reasoning_effort"] = "none"
        if request.temperature is not None and "temperature" not in without:
            body["temperature"] = request.temperature
        if request.tools:
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
        if request.schema and "json_schema" not in without:
            strict = strict_schema(request.schema)
            wanted = {"name": "reply", "schema": strict or request.schema, "strict": strict is not None}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        elif request.schema and "json_object" not in without:
            body["response_format"] = {"type": "json_object"}
        return body

    def _read(self, chunks: Iterable[Json], on_text: OnText, body: Json) -> Reply:
        reading = _Reading()
        for chunk in chunks:
            on_text(reading.add(chunk))
        if reading.reason is None and not reading.counts:
            raise CallFailed(None, "the reply broke off")
        self._thinks |= reading.has_thought
        usage = reading.usage(body)
        cost = price(self._endpoint.provider, self._endpoint.model, usage)
        if cost is None and isinstance(reading.counts.get("cost"), int | float):
            cost = reading.counts["cost"]  # OpenRouter says what it charged.
        return reading.reply(usage.model_copy(update={"cost_usd": cost}))


def _message(message: Message) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": message.content}
    sent: Json = {"role": message.role, "content": _content(message)}
    kept = message.provider_data.get("chat", {}) if isinstance(message.provider_data, dict) else {}
    for name in ("reasoning_content", "reasoning_details"):
        if kept.get(name):
            sent[name] = kept[name]
    for call in message.tool_calls:
        function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
        extra = {"extra_content": kept[call.id]} if call.id in kept else {}
        sent.setdefault("tool_calls", []).append({"id": call.id, "type": "function", "function": function, **extra})
    return sent


def _content(message: Message) -> str | list[Json]:
    if not message.pictures:
        return message.content
    parts: list[Json] = [{"type": "text", "text": message.content}]
    for picture in message.pictures:
        parts.append({"type": "text", "text": picture.caption})
        parts.append({"type": "image_url", "image_url": {"url": picture.data_url}})
    return parts


@dataclass
class _PartialCall:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""
    extra_content: Json | None = None


class _Reading:
    """Puts a reply together from its chunks. A reply that was not streamed is one chunk."""

    def __init__(self) -> None:
        self.text = self.reasoning = self.refusal = ""
        self.details: list[Json] = []
        self._thought_aloud = False
        self.calls: list[_PartialCall] = []
        self.reason: str | None = None
        self.counts: Json = {}

    def add(self, chunk: Json) -> str:
        self.counts = chunk.get("usage") or self.counts
        choice = (chunk.get("choices") or [{}])[0]
        self.reason = choice.get("finish_reason") or ("stop" if choice.get("message") else self.reason)
        delta = choice.get("delta") or choice.get("message") or {}
        text = delta.get("content") or ""
        if isinstance(text, list):
            text = "".join(part.get("text", "") for part in text)
        self.text += text
        self.reasoning += delta.get("reasoning_content") or ""
        self._thought_aloud |= bool(delta.get("reasoning"))
        for piece in delta.get("reasoning_details") or []:
            self._add_detail(piece)
        self.refusal += delta.get("refusal") or ""
        for piece in delta.get("tool_calls") or []:
            self._add_call(piece)
        return str(text)

    @property
    def has_thought(self) -> bool:
        unseen = (self.counts.get("completion_tokens_details") or {}).get("reasoning_tokens")
        shown = self._thought_aloud or self.reasoning or self.details or self.text.lstrip().startswith("<think>")
        return bool(unseen or shown)

    def _add_detail(self, piece: Json) -> None:
        """OpenRouter streams a block of reasoning in pieces, with its signature last, and wants it back whole."""
        last = self.details[-1] if self.details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
        same_block = (last.get("type"), last.get("index")) == (piece.get("type"), piece.get("index"))
        if not (field and same_block) or last.get("signature"):
            self.details.append(dict(piece))
            return
        whole = (last.get(field) or "") + (piece.get(field) or "")
        last.update({name: value for name, value in piece.items() if value})
        last[field] = whole

    def _add_call(self, piece: Json) -> None:
        index, call_id, function = piece.get("index"), piece.get("id"), piece.get("function") or {}
        call = next((call for call in reversed(self.calls) if call.index == index), None)
        # Some servers give every call the same index, or none.
        if call is None or (call_id != call.id if call_id else index is None and bool(function.get("name"))):
            self.calls.append(call := _PartialCall(index, call_id))
        arguments = function.get("arguments") or ""
        call.name = call.name or function.get("name") or ""
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.extra_content = piece.get("extra_content") or call.extra_content

    def usage(self, body: Json) -> Usage:
        """A server that does not count gets the usual estimate, so that budgets still bind."""
        written = self.text + "".join(call.arguments for call in self.calls)
        sent, pictures = _DATA_URL.subn("", str([body["messages"], body.get("tools")]))
        return Usage(
            input_tokens=self.counts.get("prompt_tokens") or len(sent) // 4 + pictures * _PICTURE_TOKENS,
            output_tokens=self.counts.get("completion_tokens") or len(written) // 4,
            cached_tokens=(self.counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        )

    def reply(self, usage: Usage) -> Reply:
        calls = [tool_call(call.id, call.name, call.arguments) for call in self.calls]
        # Thinking models refuse a tool's result unless their reasoning, or its signature, comes back with it.
        kept: Json = {call.id: call.extra_content for call in self.calls if call.id and call.extra_content}
        if calls and self.reasoning:
            kept["reasoning_content"] = self.reasoning
        if self.details:
            kept["reasoning_details"] = self.details
        text = _THINKING.sub("", self.text) or self.refusal
        data = {"chat": kept} if kept else None
        message = Message(role="assistant", content=text, tool_calls=calls, provider_data=data)
        if self.refusal or self.reason == "content_filter":
            return Reply(message, usage, "refusal")
        return Reply(message, usage, "length" if self.reason == "length" else "tool_use" if calls else "end")
