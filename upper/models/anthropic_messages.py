"""Anthropic's Messages API."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from upper.documents import Picture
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
    "thinking": ("thinking", "signature"),
}
_DELTA_FIELDS = ("text", "partial_json", "thinking", "signature")


class MessagesWire:
    optional = _OPTIONAL

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    @cached_property
    def _client(self) -> "Anthropic":
        from anthropic import Anthropic

        credentials = self._endpoint.credentials
        url = credentials.base_url or "https://api.anthropic.com"
        # The SDK adds /v1 itself.
        url = url.rstrip("/").removesuffix("/v1")
        if credentials.key_source == AUTH_TOKEN:
            return Anthropic(auth_token=credentials.api_key, base_url=url, max_retries=0)
        return Anthropic(api_key=credentials.api_key or NO_KEY, base_url=url, max_retries=0)

    def send(self, request: Request, on_text: OnText, without: frozenset[str]) -> Reply:
        import anthropic

        body = sendable(self._body(request, without))
        with failures_of(anthropic), self._client.messages.with_streaming_response.create(**body) as response:
            return self._reply(_assemble(events_of(anthropic, response, _as_events, body["stream"]), on_text))

    def _body(self, request: Request, without: frozenset[str]) -> Json:
        from anthropic import transform_schema

        enforced = request.schema and "output_config" not in without and strict_schema(request.schema)
        system = request.system if enforced else system_with_schema(request)
        cached = {} if "cache_control" in without else _CACHED
        turns = self._turns(request.messages, without)
        # Writing to the cache costs extra, so a question that is asked once is not marked.
        if turns and (request.tools or len(turns) > 1):
            turns[-1]["content"][-1] |= cached
        limit = _MODEST_TOKENS if "long_replies" in without else (request.max_tokens or _REPLY_TOKENS) + THINKING_TOKENS
        body: Json = {"model": self._endpoint.model, "messages": turns, "max_tokens": limit, "stream": True}
        if system.strip():
            body["system"] = [{"type": "text", "text": system, **cached}]
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
        if enforced:
            body["output_config"] = {"format": {"type": "json_schema", "schema": transform_schema(enforced)}}
        return body

    def _turns(self, messages: Sequence[Message], without: frozenset[str]) -> list[Json]:
        """The results of parallel calls must share one user turn."""
        turns: list[Json] = []
        for message in messages:
            role = "assistant" if message.role == "assistant" else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            kept = message.provider_data if isinstance(message.provider_data, dict) else {}
            thinking = [] if "thinking" in without else kept.get(self._endpoint.name, [])
            turns[-1]["content"] += [*thinking, *_blocks(message)]
        return turns

    def _reply(self, reply: Json) -> Reply:
        blocks, counts, reason = reply["content"], reply["usage"], reply["stop_reason"]
        calls = [
            tool_call(block["id"], block["name"], block.get("partial_json") or block["input"])
            for block in blocks
            if block["type"] == "tool_use"
        ]
        thinking = [block for block in blocks if block["type"] in ("thinking", "redacted_thinking")]
        message = Message(
            role="assistant",
            content="".join(block["text"] for block in blocks if block["type"] == "text"),
            tool_calls=calls,
            provider_data={self._endpoint.name: thinking} if thinking else None,
        )
        read, written = counts.get("cache_read_input_tokens", 0), counts.get("cache_creation_input_tokens", 0)
        total = counts.get("input_tokens", 0) + read + written
        usage = Usage(input_tokens=total, output_tokens=counts.get("output_tokens", 0), cached_tokens=read)
        cost = price(self._endpoint.provider, self._endpoint.model, usage, cache_write_tokens=written)
        usage = usage.model_copy(update={"cost_usd": cost})
        if reason in ("max_tokens", "model_context_window_exceeded"):
            return Reply(message, usage, "length")
        return Reply(message, usage, "refusal" if reason == "refusal" else "tool_use" if calls else "end")


def _blocks(message: Message) -> list[Json]:
    # The API refuses empty text.
    text = message.content if message.content.strip() else "(empty)"
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": text}
        return [{**result, "is_error": message.is_error}]
    calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in message.tool_calls]
    if calls and not message.content.strip():
        return calls
    return [*content_blocks(text, message.pictures), *calls]


def content_blocks(text: str, pictures: Sequence[Picture]) -> list[Json]:
    blocks: list[Json] = [{"type": "text", "text": text}]
    for picture in pictures:
        source = {"type": "base64", "media_type": picture.media_type, "data": picture.base64}
        blocks += [{"type": "text", "text": picture.caption}, {"type": "image", "source": source}]
    return blocks


def _as_events(reply: Json) -> list[Json]:
    blocks = enumerate(reply["content"])
    return [
        *({"type": "content_block_start", "index": index, "content_block": block} for index, block in blocks),
        {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": reply.get("usage")},
    ]


def _assemble(events: Iterable[Json], on_text: OnText) -> Json:
    """The SDK's own helper raises on broken tool arguments, which the model should get the chance to mend."""
    blocks: dict[int, Json] = {}
    counts: Json = {}
    reason = None
    for event in events:
        delta, opened = event.get("delta") or {}, event.get("content_block") or {}
        usage = event.get("usage") or event.get("message", {}).get("usage") or {}
        counts |= {name: count for name, count in usage.items() if count}
        reason = delta.get("stop_reason") or reason
        if opened:
            blocks[event["index"]] = dict(opened)
        for name in delta.keys() & _DELTA_FIELDS:
            block = blocks[event["index"]]
            block[name] = (block.get(name) or "") + delta[name]
        on_text(delta.get("text") or opened.get("text") or "")
    if reason is None:
        raise CallFailed(None, "the reply broke off")
    return {"content": list(blocks.values()), "usage": counts, "stop_reason": reason}
