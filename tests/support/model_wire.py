"""The three wire formats of the scripted model. Tokens are characters / 4."""

import json
from dataclasses import dataclass, field, replace


@dataclass
class Call:
    name: str
    arguments: str
    """As sent, so it may be broken JSON."""
    id: str = ""


@dataclass
class Turn:
    text: str
    calls: list
    stop: str = "end"
    number: int = 0
    body: dict = field(default_factory=dict)
    read: int = 0
    written: int = 0
    cached: int = 0

    def served(self, number, seen, cached):
        calls = [replace(call, id=f"call_{number}_{index}") for index, call in enumerate(self.calls)]
        written = len(self.text + "".join(call.arguments for call in calls)) // 4 + 1
        read = len(seen.text) // 4 + 1 + cached
        return replace(self, calls=calls, number=number, body=seen.body, read=read, written=written, cached=cached)


def read_conversation(body):
    """The system prompt, the messages, the tools' names and the reply's schema."""
    items = body.get("messages") or body.get("input") or []
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    messages = [message for item in items for message in _messages(item)]
    system = [_text(body.get("system") or body.get("instructions"))]
    system += [message["content"] for message in messages if message["role"] in ("system", "developer")]
    offered = [tool for holder in (body, *items) for tool in holder.get("tools") or []]
    wanted = body.get("output_config") or body.get("text") or {}
    shape = wanted.get("format") or (body.get("response_format") or {}).get("json_schema") or {}
    return (
        "\n".join(filter(None, system)),
        [message for message in messages if message["role"] not in ("system", "developer")],
        [name for tool in offered for name in _tool_names(tool)],
        shape.get("schema"),
    )


def _tool_names(tool):
    if tool.get("type") == "namespace":
        prefix = f"{tool['name']}__" if tool["name"].startswith("mcp__") else ""
        return [prefix + inner["name"] for inner in tool.get("tools", [])]
    return [tool.get("function", tool).get("name") or tool.get("type")]


def _text(content):
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def _message(role, content, calls=()):
    return {"role": role, "content": _text(content), "tool_calls": list(calls)}


def _messages(item):
    kind = item.get("type") or "message"
    if kind.endswith("_call"):
        return [_message("assistant", "", [{"name": item.get("name"), "arguments": item.get("arguments", "")}])]
    if kind.endswith("_call_output"):
        return [_message("tool", item.get("output"))]
    if kind != "message":
        return []
    blocks = item["content"] if isinstance(item.get("content"), list) else []
    results = [_message("tool", block.get("content")) for block in blocks if block.get("type") == "tool_result"]
    calls = [call["function"] for call in item.get("tool_calls") or []]
    calls += [{"name": b["name"], "arguments": json.dumps(b["input"])} for b in blocks if b.get("type") == "tool_use"]
    own = _message(item["role"], item.get("content"), calls)
    return [*results, own] if own["content"] or not results else results


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _event(kind, /, **data):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"


def _chat_head(turn, kind):
    return {"id": f"chatcmpl-{turn.number}", "object": kind, "created": 0, "model": turn.body.get("model")}


def _chat_end(turn):
    reasons = {"length": "length", "refusal": "content_filter"}
    usage = {
        "prompt_tokens": turn.read,
        "completion_tokens": turn.written,
        "total_tokens": turn.read + turn.written,
        "prompt_tokens_details": {"cached_tokens": turn.cached},
    }
    return reasons.get(turn.stop, "tool_calls" if turn.calls else "stop"), usage


def chat_whole(turn):
    reason, usage = _chat_end(turn)
    message = {"role": "assistant", "content": turn.text or None}
    if turn.calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in turn.calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {**_chat_head(turn, "chat.completion"), "choices": [choice], "usage": usage}


def chat_events(turn):
    def chunk(delta, reason=None, **rest):
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        return f"data: {json.dumps({**_chat_head(turn, 'chat.completion.chunk'), 'choices': choices, **rest})}\n\n"

    yield chunk({"role": "assistant", "content": ""})
    yield from (chunk({"content": half}) for half in _halves(turn.text))
    for index, call in enumerate(turn.calls):
        opening = {"index": index, "id": call.id, "type": "function", "function": {"name": call.name, "arguments": ""}}
        yield chunk({"tool_calls": [opening]})
        for half in _halves(call.arguments):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
    reason, usage = _chat_end(turn)
    yield chunk({}, reason, usage=usage)
    yield "data: [DONE]\n\n"


def _messages_envelope(turn):
    reasons = {"length": "max_tokens", "refusal": "refusal"}
    return {
        "id": f"msg_{turn.number}",
        "type": "message",
        "role": "assistant",
        "model": turn.body.get("model"),
        "content": [],
        "stop_reason": reasons.get(turn.stop, "tool_use" if turn.calls else "end_turn"),
        "stop_sequence": None,
        "usage": {
            "input_tokens": turn.read - turn.cached,
            "output_tokens": turn.written,
            "cache_read_input_tokens": turn.cached,
            "cache_creation_input_tokens": 0,
        },
    }


def messages_whole(turn):
    content = [{"type": "text", "text": turn.text}] if turn.text else []
    content += [{"type": "tool_use", "id": c.id, "name": c.name, "input": json.loads(c.arguments)} for c in turn.calls]
    return {**_messages_envelope(turn), "content": content}


def messages_events(turn):
    envelope = _messages_envelope(turn)
    blocks = [({"type": "text", "text": ""}, "text_delta", "text", turn.text)] if turn.text else []
    for call in turn.calls:
        opening = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        blocks.append((opening, "input_json_delta", "partial_json", call.arguments))
    opening_usage = {**envelope["usage"], "output_tokens": 1}
    yield _event("message_start", message={**envelope, "stop_reason": None, "usage": opening_usage})
    for index, (opening, kind, key, text) in enumerate(blocks):
        yield _event("content_block_start", index=index, content_block=opening)
        for half in _halves(text):
            yield _event("content_block_delta", index=index, delta={"type": kind, key: half})
        yield _event("content_block_stop", index=index)
    ending = {"stop_reason": envelope["stop_reason"], "stop_sequence": None}
    yield _event("message_delta", delta=ending, usage={"output_tokens": turn.written})
    yield _event("message_stop")


def _function_call(call):
    # Codex's default model calls its tools from JavaScript, which it sends as plain text.
    if call.name == "exec":
        return {"type": "custom_tool_call", "call_id": call.id, "name": "exec", "input": call.arguments}
    item = {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id, "status": "completed"}
    namespace, _, name = call.name.rpartition("__")
    # Codex wants an MCP tool as a namespace and a bare name.
    named = {"namespace": namespace, "name": name} if namespace.startswith("mcp__") else {"name": call.name}
    if call.name.startswith("collaboration."):
        named = {"namespace": "collaboration", "name": call.name.removeprefix("collaboration.")}
    return {**item, **named, "arguments": call.arguments}


def responses_whole(turn):
    part = {"type": "output_text", "text": turn.text, "annotations": []}
    message = {"type": "message", "id": f"msg_{turn.number}", "role": "assistant", "status": "completed"}
    reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(turn.stop)
    return {
        "id": f"resp_{turn.number}",
        "object": "response",
        "created_at": 0,
        "model": turn.body.get("model"),
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": [*([{**message, "content": [part]}] if turn.text else []), *map(_function_call, turn.calls)],
        "usage": {
            "input_tokens": turn.read,
            "input_tokens_details": {"cached_tokens": turn.cached},
            "output_tokens": turn.written,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": turn.read + turn.written,
        },
    }


def responses_events(turn):
    response = responses_whole(turn)
    yield _event("response.created", response={**response, "status": "in_progress", "output": [], "usage": None})
    for index, item in enumerate(response["output"]):
        if item["type"] == "message":
            yield _event("response.output_item.added", output_index=index, item={**item, "content": []})
            for half in _halves(turn.text):
                place = {"item_id": item["id"], "output_index": index, "content_index": 0}
                yield _event("response.output_text.delta", **place, delta=half)
        yield _event("response.output_item.done", output_index=index, item=item)
    yield _event(f"response.{response['status']}", response=response)


PROTOCOLS = {
    "/chat/completions": (chat_whole, chat_events),
    "/messages": (messages_whole, messages_events),
    "/responses": (responses_whole, responses_events),
}
