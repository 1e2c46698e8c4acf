"""The real SDKs against the loopback server."""

import json
import socket
import threading
import time
from contextvars import copy_context
from email.utils import formatdate

import pytest
from pydantic import BaseModel

from tests.support.model_server import API_KEY, ModelServer, Raw, call, cut_off, refusal, status
from tests.support.model_wire import Call
from upper.models import hosted
from upper.models.credentials import Credentials
from upper.models.hosted import HostedModel
from upper.models.openai_responses import ResponsesWire
from upper.models.protocol import Message, ModelError, RateLimited, Request, ToolSpec
from upper.models.select import DEFAULT_MODELS, open_model
from upper.models.structured import ask
from upper.models.wire import Endpoint
from upper.system.events import listening
from upper.system.stop import Stopped, stop_scope

HELLO = [Message(role="user", content="Hello 你好")]
LOOK = ToolSpec("look", "Look.", {"type": "object", "properties": {"at": {"type": "string"}}, "required": ["at"]})


class City(BaseModel):
    name: str
    capital: bool = False


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    seen = []
    monkeypatch.setattr(hosted, "pause", seen.append)
    return seen


def model_for(protocol, server, monkeypatch):
    if protocol == "responses":
        endpoint = Endpoint("openai", DEFAULT_MODELS["openai"], Credentials(API_KEY, server.url, "OPENAI_API_KEY"))
        return HostedModel(endpoint, ResponsesWire(endpoint))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
    monkeypatch.setenv("ANTHROPIC_API_KEY", API_KEY)
    provider = "openai" if protocol == "chat" else "anthropic"
    return open_model(f"{provider}/{DEFAULT_MODELS[provider]}")


@pytest.fixture(params=["chat", "responses", "messages"])
def model(request, model_server, monkeypatch):
    return model_for(request.param, model_server, monkeypatch)


def stream(*events):
    lines = [f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n" for e in events]
    return Raw("".join(lines), "text/event-stream")


def delta(reason=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": reason}]}


@pytest.mark.parametrize("streams", [True, False])
def test_text_arrives_in_pieces_and_is_priced(model, model_server, streams):
    model_server.streams, model_server.cached_tokens = streams, 1000
    model_server.script("Good day, 世界")
    pieces = []
    reply = model.complete(Request("Be kind.", HELLO, temperature=0), pieces.append)
    assert (reply.message.content, reply.stop) == ("Good day, 世界", "end")
    assert "".join(pieces) == "Good day, 世界" and len(pieces) == (2 if streams else 1)
    assert reply.usage.cached_tokens == 1000 < reply.usage.input_tokens < 1020
    assert 0 < reply.usage.cost_usd < 0.001
    assert model_server.requests[0].system == "Be kind."


def test_parallel_calls_and_their_results_go_round(model, model_server):
    model_server.script(["Looking.", call("look", at="a"), call("look", at="b")], "Done")
    first = model.complete(Request("", HELLO, [LOOK]))
    assert first.stop == "tool_use"
    assert [made.arguments for made in first.message.tool_calls] == [{"at": "a"}, {"at": "b"}]
    results = [Message(role="tool", content=f"saw {c.id}", tool_call_id=c.id) for c in first.message.tool_calls]
    model.complete(Request("", [*HELLO, first.message, *results], [LOOK]))
    seen = model_server.requests[1]
    assert seen.tools == ["look"]
    assert [m["content"] for m in seen.messages if m["role"] == "tool"] == [result.content for result in results]


def test_structured_output_uses_a_closed_schema(model, model_server):
    model_server.script({"name": "Oslo", "capital": True})
    assert ask(model, "", "Norway?", City) == City(name="Oslo", capital=True)
    schema = model_server.requests[0].schema
    assert (schema["required"], schema["additionalProperties"]) == (["name", "capital"], False)


def test_cut_off_refused_and_malformed_replies(model, model_server):
    model_server.script(cut_off("Once upon"), refusal(), Call("look", '{"at": "a'))
    assert [model.complete(Request("", HELLO)).stop for _ in range(2)] == ["length", "refusal"]
    [broken] = model.complete(Request("", HELLO, [LOOK])).message.tool_calls
    assert (broken.arguments, broken.malformed) == ({}, '{"at": "a')


def test_waits_as_long_as_asked_and_tells_of_rate_limits(model, model_server, waits):
    dated = status(503, retry_after=formatdate(time.time() + 60, usegmt=True))
    model_server.script(status(429, retry_after=7), dated, status(529, retry_after=None), "At last")
    events = []
    with listening(events.append):
        assert model.complete(Request("", HELLO)).message.content == "At last"
    assert waits[0] == 7 and 20 < waits[1] <= 60 and 3 <= waits[2] <= 5
    assert [event for event in events if isinstance(event, RateLimited)] == [RateLimited(model.name, 7)]


def test_failures_name_their_kind_and_the_setting(model, model_server):
    failures = [
        (status(401, f"bad key {API_KEY}"), "auth", "_API_KEY", 1),
        (status(429, "insufficient_quota"), "auth", "out of credit", 1),
        (status(429, retry_after=3600), "rate_limit", "--parallelism", 1),
        (status(429), "rate_limit", "--parallelism", hosted.MAX_RETRIES + 1),
        (status(500), "unavailable", "HTTP 500", hosted.MAX_RETRIES + 1),
        (status(404, "no such model"), "bad_request", "_BASE_URL", 1),
        (status(400, "prompt is too long"), "too_long", "too long", 1),
        (Raw("<html>Sign in</html>", "text/html"), "unavailable", "_BASE_URL", 1),
        (stream(), "unavailable", "broke off", hosted.MAX_CONNECTION_RETRIES + 1),
    ]
    for failure, fault, words, attempts in failures:
        model_server.requests.clear()
        model_server.respond = lambda seen, failure=failure: failure
        with pytest.raises(ModelError, match=words) as caught:
            model.complete(Request("", HELLO))
        assert (caught.value.fault, len(model_server.requests)) == (fault, attempts)
        assert API_KEY not in str(caught.value)


def test_an_error_in_mid_stream_is_retried(model, model_server):
    model_server.script(stream({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}), "Fine")
    assert model.complete(Request("", HELLO)).message.content == "Fine"


def test_a_hanging_call_ends_on_a_stop_and_on_its_time_limit(model_server):
    arrived, release, outcomes = threading.Event(), threading.Event(), []
    model_server.respond = lambda seen: arrived.set() or release.wait(60)
    model = open_model("openai/m")

    def work():
        try:
            model.complete(Request("", HELLO))
        except Stopped:
            outcomes.append("stopped")

    with stop_scope():
        worker = threading.Thread(target=copy_context().run, args=(work,))
        worker.start()
        assert arrived.wait(30)
    worker.join(30)
    with pytest.raises(ModelError) as caught:
        model.complete(Request("", HELLO, timeout=0.1))
    release.set()
    assert (outcomes, caught.value.fault) == (["stopped"], "timeout")


def test_a_server_that_is_down(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(ModelError, match="ollama serve"):
            open_model("ollama/m").complete(Request("", HELLO))


def test_learns_once_what_an_older_server_lacks(model_server, monkeypatch):
    def respond(seen):
        unknown = [key for key in ("stream_options", "max_completion_tokens", "response_format") if key in seen.body]
        return status(400, f"Unrecognized argument: {unknown[0]}") if unknown else 'Sure: {"name": "Oslo"}'

    monkeypatch.delenv("OPENAI_API_KEY")
    model_server.respond = respond
    assert ask(open_model("openai/old"), "", "Norway?", City, max_tokens=50).name == "Oslo"
    model_server.requests.clear()
    ask(open_model("openai/old"), "", "Norway?", City, max_tokens=50)
    [seen] = model_server.requests
    assert seen.body["max_tokens"] == 50 and seen.body["stream"] and '"capital"' in seen.system


def test_moves_to_responses_when_told_to(model_server):
    model_server.script(status(400, "Function tools are not supported here; use /v1/responses"), call("look", at="a"))
    assert open_model("openai/m").complete(Request("", HELLO, [LOOK])).stop == "tool_use"
    assert [seen.path for seen in model_server.requests] == ["/v1/chat/completions", "/v1/responses"]


def test_an_ollama_model_without_tools_gets_them_emulated(monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.origin.removeprefix("http://"))
        action = {"tool_calls": [{"name": "look", "arguments": {"at": "a"}}], "message": ""}
        server.script(status(400, "tiny:1b does not support tools"), action)
        reply = open_model("ollama/tiny:1b").complete(Request("", HELLO, [LOOK], max_tokens=9))
    assert (reply.message.tool_calls[0].arguments, reply.usage.cost_usd) == ({"at": "a"}, 0)
    assert (server.requests[1].tools, server.requests[1].body["max_tokens"]) == ([], 9)


def test_loose_chat_streams_are_read_and_their_reasoning_goes_back(model_server):
    calls = [{"index": 0, "id": at, "function": {"name": "look", "arguments": {"at": at}}} for at in "ab"]
    chunks = [delta(content="<think>hm</think> Ok", reasoning_content="why"), *(delta(tool_calls=[c]) for c in calls)]
    model_server.script(stream(*chunks, delta("stop")), "Done")
    reply = open_model("openai/m").complete(Request("", HELLO, [LOOK]))
    assert (reply.message.content, [c.arguments["at"] for c in reply.message.tool_calls]) == ("Ok", ["a", "b"])
    assert reply.usage.tokens > 0 and reply.usage.cost_usd is None
    open_model("openai/m").complete(Request("", [*HELLO, reply.message]))
    assert model_server.requests[1].body["messages"][-1]["reasoning_content"] == "why"


def test_anthropic_gets_cache_marks_and_its_thinking_back(model_server, monkeypatch):
    model = model_for("messages", model_server, monkeypatch)
    thinking = {"type": "thinking", "thinking": "", "signature": ""}
    model_server.script(
        stream(
            {"type": "content_block_start", "index": 0, "content_block": thinking},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "hm"}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "sig"}},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}},
        ),
        "Done",
    )
    first = model.complete(Request("System", HELLO, temperature=0))
    model.complete(Request("System", [*HELLO, first.message, *HELLO]))
    once, again = (seen.body for seen in model_server.requests)
    assert "temperature" not in once and "cache_control" not in once["messages"][-1]["content"][-1]
    assert "cache_control" in again["system"][0] and "cache_control" in again["messages"][-1]["content"][-1]
    assert again["messages"][1]["content"][0] == {"type": "thinking", "thinking": "hm", "signature": "sig"}
