"""The tested model behind one wrapper prompt, the same for every method."""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai

from benchmarks.banking.data import Item

WRAPPER = "{skill}\n\nReply with the intent's label alone."
_REPLY_TOKENS = 16
_SKILLOPT_SKILL = re.compile(r"## Skill\n(.*)\n\n## Task Format", re.DOTALL)


class TestedModel:
    """Counts every run. It answers at temperature 0, so a run that repeats another is not computed again."""

    def __init__(self, url: str, name: str, intents: Sequence[str], at_once: int) -> None:
        self.intents = intents
        self.at_once = at_once
        self.runs = 0
        self._client = openai.OpenAI(base_url=url, api_key="none", timeout=1800)
        self._name = name
        self._answers: dict[tuple[str, str], str] = {}
        self._lock = threading.Lock()

    def classify(self, skill: str, message: str) -> str:
        """Return the first label in the reply, or the reply itself if it has none."""
        key = (skill.strip(), message.strip())
        with self._lock:
            self.runs += 1
        if key not in self._answers:
            self._answers.setdefault(key, self._ask(*key))
        return self._answers[key]

    def classify_all(self, skill: str, items: Sequence[Item]) -> list[str]:
        with ThreadPoolExecutor(self.at_once) as pool:
            return list(pool.map(lambda item: self.classify(skill, item.text), items))

    def _ask(self, skill: str, message: str) -> str:
        messages = [{"role": "system", "content": WRAPPER.format(skill=skill)}, {"role": "user", "content": message}]
        done = self._client.chat.completions.create(
            model=self._name, messages=messages, temperature=0, max_tokens=_REPLY_TOKENS
        )
        reply = (done.choices[0].message.content or "").strip()
        label = re.search("|".join(self.intents), reply.lower())
        return label[0] if label else reply

    @contextmanager
    def served(self) -> Iterator[str]:
        """Yield the address of a Chat Completions server, for methods that call the model themselves."""
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                answer = model.classify(*_skill_and_message(request["messages"]))
                kind, body = _completion(answer, streamed=bool(request.get("stream")))
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_: object) -> None:
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = self.at_once + ThreadingHTTPServer.request_queue_size

        with Server(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/v1"
            finally:
                server.shutdown()


def _skill_and_message(messages: list[dict[str, str]]) -> tuple[str, str]:
    """Take SkillOpt's own wrapper off. upper's `prompt` engine has none."""
    system, user = messages[0]["content"], messages[-1]["content"]
    wrapped = _SKILLOPT_SKILL.search(system)
    if wrapped:
        return wrapped[1], user.rpartition("## Question\n")[2]
    return system, user


def _completion(text: str, streamed: bool) -> tuple[str, str]:
    choice = {"index": 0, "delta" if streamed else "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    body = json.dumps({"id": "0", "model": "tested", "choices": [{**choice, "finish_reason": "stop"}], "usage": usage})
    if streamed:
        return "text/event-stream", f"data: {body}\n\ndata: [DONE]\n\n"
    return "application/json", body
