"""A scripted model on loopback that speaks Messages, Chat Completions and Responses."""

import itertools
import json
import threading
import traceback
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.model_wire import PROTOCOLS, Call, Turn, read_conversation

API_KEY = "sk-test-0123456789abcdef"


@dataclass
class Status:
    code: int
    message: str
    headers: dict = field(default_factory=dict)
    body: object = None
    """The provider's whole error, in place of the usual one."""


@dataclass
class Raw:
    body: str
    content_type: str


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments, ensure_ascii=False))


def status(code, message="scripted failure", retry_after=0):
    return Status(code, message, {} if retry_after is None else {"Retry-After": str(retry_after)})


def cut_off(text, *calls):
    return Turn(text, list(calls), "length")


def refusal(text=""):
    return Turn(text, [], "refusal")


@dataclass
class Seen:
    """One request. Whatever the protocol, `messages` are `{role, content, tool_calls: [{name, arguments}]}`."""

    path: str
    headers: dict
    body: dict
    model: str
    system: str
    messages: list
    tools: list
    schema: dict | None

    @property
    def text(self):
        parts = [self.system]
        for message in self.messages:
            parts += [message["content"], *(f"{c['name']} {c['arguments']}" for c in message["tool_calls"])]
        return "\n".join(parts)


class ModelServer:
    """Starts at once. `url` ends in /v1, as OpenAI's clients want it; Anthropic's want `origin`.

    A reply is a str, a dict (sent as JSON text), `call(...)`, a list of calls and text, `status(...)`,
    `cut_off(...)`, `refusal()`, a `Raw` body, or a function of the request that gives one of those.
    """

    def __init__(self, port=0):
        self.requests = []
        self.respond = lambda seen: status(400, "the test scripted no reply for this request")
        self.streams = True
        self.cached_tokens = 0
        self._queue = deque()
        self._numbers = itertools.count(1)
        self._http = _Server(("127.0.0.1", port), _Handler)
        self._http.model = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        self._queue.extend(replies)

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def answer(self, seen):
        self.requests.append(seen)
        try:
            reply = self._queue.popleft()
        except IndexError:
            reply = self.respond
        try:
            reply = reply(seen) if callable(reply) else reply
            return reply if isinstance(reply, Status | Raw) else self._turn(reply, seen)
        except Exception:
            return status(400, f"the test's responder raised: {traceback.format_exc()}")

    def _turn(self, reply, seen):
        if not isinstance(reply, Turn):
            parts = reply if isinstance(reply, list | tuple) else [reply]
            texts = [part for part in parts if not isinstance(part, Call)]
            text = "".join(part if isinstance(part, str) else json.dumps(part, ensure_ascii=False) for part in texts)
            reply = Turn(text, [part for part in parts if isinstance(part, Call)])
        return reply.served(next(self._numbers), seen, self.cached_tokens)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send(200, json.dumps({"object": "list", "data": [], "models": []}))

    def do_HEAD(self):
        self._send(200, "")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.partition("?")[0]
        if path.endswith("/count_tokens"):
            return self._send(200, json.dumps({"input_tokens": 1}))
        protocol = next((protocol for ending, protocol in PROTOCOLS.items() if path.endswith(ending)), None)
        if protocol is None:
            return self._fail(status(404, f"no such path: {path}"))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.model.answer(Seen(path, headers, body, body.get("model", ""), *read_conversation(body)))
        if isinstance(reply, Status):
            return self._fail(reply)
        if isinstance(reply, Raw):
            return self._send(200, reply.body, reply.content_type)
        whole, events = protocol
        if body.get("stream") and self.server.model.streams:
            return self._send(200, "".join(events(reply)), "text/event-stream")
        return self._send(200, json.dumps(whole(reply)))

    def _fail(self, failure):
        kinds = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
        error = {"type": kinds.get(failure.code, "api_error"), "message": failure.message}
        body = failure.body or {"type": "error", "error": error}
        self._send(failure.code, json.dumps(body), headers=failure.headers)

    def _send(self, code, text, content_type="application/json", headers=None):
        data = text.encode()
        with suppress(ConnectionError):
            self.send_response(code)
            for name, value in {"Content-Type": content_type, "Content-Length": len(data), **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def model_server(clean_environment, monkeypatch):
    """With it, `openai/m` is a model."""
    with ModelServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
        yield server
