"""Anthropic's Messages API."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from upper.models.anthropic_names import api_root, is_foundry_key
from upper.models.anthropic_turns import Turns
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
    from anthropic import Anthropic

AUTH_TOKEN = "ANTHROPIC_AUTH_TOKEN"
_REPLY_TOKENS = 24000
_MODEST_TOKENS = 4096
_CACHED = {"cache_control": {"type": "ephemeral"}}
_OPTIONAL = {
    "output_config": ("output_config", "output format", "output_format", "schema", "grammar"),
    "cache_control": ("cache_control",),
    "long_replies": ("max_tokens",),
}
_THINKING_REFUSED = re.compile(r"thinking|\bsignature", re.IGNORECASE)
_DELTA_FIELDS = ("text", "partial_json", "thinking", "signature")


class MessagesWire:
    optional = _OPTIONAL

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._refused: set[str] = set()

    @cached_property
    def _client(self) -> "Anthropic":
        from anthropic import Anthropic, AnthropicFoundry

        credentials = self._endpoint.credentials
        url = api_root(credentials.base_url or "https://api.anthropic.com")
        key = credentials.api_key or NO_KEY
        if is_foundry_key(key, url):
            return AnthropicFoundry(api_key=key, base_url=url, max_retries=0)
        if credentials.key_source == AUTH_TOKEN:
            return Anthropic(auth_token=key, base_url=url, max_retries=0)
        # The SDK sends a key only as a bearer, and gateways differ in which of the two headers they read.
        return Anthropic(api_key=key, base_url=url, max_retries=0, default_headers={"X-Api-Key": key})

    def send(self, request: Request, on_text: OnText, without: frozenset[str]) -> Reply:
        import anthropic

        body, turns = self._body(request, without)
        messages = self._client.messages.with_streaming_response
        try:
            with failures_of(anthropic), messages.create(**sendable(body)) as response:
                return self._reply(_assemble(events_of(anthropic, response, _as_events, True), on_text), turns)
        except CallFailed as failure:
            if not (turns.seals and _THINKING_REFUSED.search(failure.message)):
                raise
        # Only this conversation goes on without its earlier thinking.
        self._refused.update(turns.seals)
        return self.send(request, on_text, without)

    def _body(self, request: Request, without: frozenset[str]) -> tuple[Json, Turns]:
        from anthropic import transform_schema

        enforced = request.schema and "output_config" not in without and strict_schema(request.schema)
        system = request.system if enforced else system_with_schema(request)
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        conversation = Turns(self._endpoint.name, [system, tools], self._refused)
        for message in request.messages:
            conversation.add(message)
        turns = conversation.turns
        cached = {} if "cache_control" in without else _CACHED
        # Writing to the cache costs extra, so a question that is asked once is not marked.
        if turns and (tools or len(turns) > 1):
            last = turns[-1]["content"]
            last[-1] = {**last[-1], **cached}
        limit = _MODEST_TOKENS if "long_replies" in without else (request.max_tokens or _REPLY_TOKENS) + THINKING_TOKENS
        body: Json = {"model": self._endpoint.model, "messages": turns, "max_tokens": limit, "stream": True}
        if system.strip():
            body["system"] = [{"type": "text", "text": system, **cached}]
        if tools:
            body["tools"] = tools
        if enforced:
            body["output_config"] = {"format": {"type": "json_schema", "schema": transform_schema(enforced)}}
        return body, conversation

    def _reply(self, reply: Json, turns: Turns) -> Reply:
        blocks, reason = reply["content"], reply["stop_reason"]
        calls = []
        for block in blocks:
            if block["type"] == "tool_use":
                call = tool_call(block["id"], block["name"], block.pop("partial_json", "") or block["input"])
                block |= {"id": call.id, "input": call.arguments}
                calls.append(call)
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        message = Message(role="assistant", content=text, tool_calls=calls)
        turns.keep(message, blocks)
        usage = self._usage(reply["usage"])
        if reason in ("max_tokens", "model_context_window_exceeded"):
            return Reply(message, usage, "length")
        if reason == "refusal":
            return Reply(message, usage, "refusal", stop_details=_in_words(reply["stop_details"]))
        return Reply(message, usage, "tool_use" if calls else "end")

    def _usage(self, counts: Json) -> Usage:
        read, written = counts.get("cache_read_input_tokens", 0), counts.get("cache_creation_input_tokens", 0)
        total = counts.get("input_tokens", 0) + read + written
        usage = Usage(input_tokens=total, output_tokens=counts.get("output_tokens", 0), cached_tokens=read)
        cost = price(self._endpoint.provider, self._endpoint.model, usage, cache_write_tokens=written)
        return usage.model_copy(update={"cost_usd": cost})


def _in_words(stop_details: Json) -> str:
    category, explanation = stop_details.get("category"), stop_details.get("explanation")
    return " ".join(filter(None, [explanation, category and f"(category: {category})"]))


def _as_events(reply: Json) -> list[Json]:
    blocks = enumerate(reply["content"])
    ending = {"stop_reason": reply["stop_reason"], "stop_details": reply.get("stop_details")}
    return [
        *({"type": "content_block_start", "index": index, "content_block": block} for index, block in blocks),
        {"type": "message_delta", "delta": ending, "usage": reply.get("usage")},
    ]


def _assemble(events: Iterable[Json], on_text: OnText) -> Json:
    """The SDK's own helper raises on broken tool arguments, which the model should get the chance to mend."""
    blocks: dict[int, Json] = {}
    counts: Json = {}
    details: Json = {}
    reason = None
    for event in events:
        delta, opened = event.get("delta") or {}, event.get("content_block") or {}
        usage = event.get("usage") or event.get("message", {}).get("usage") or {}
        counts |= {name: count for name, count in usage.items() if count}
        reason = delta.get("stop_reason") or reason
        details = delta.get("stop_details") or details
        if opened:
            blocks[event["index"]] = dict(opened)
        for name in delta.keys() & _DELTA_FIELDS:
            block = blocks[event["index"]]
            block[name] = (block.get(name) or "") + delta[name]
        on_text(delta.get("text") or opened.get("text") or "")
    if reason is None:
        raise CallFailed(None, "the reply broke off")
    return {"content": list(blocks.values()), "usage": counts, "stop_reason": reason, "stop_details": details}
