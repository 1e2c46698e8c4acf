"""Claude Code as a model, for users who have its login and no API key."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

from upper.models.agents.asking import ask_program, failure, prompt_text
from upper.models.agents.claude import LOGIN_HINT, claude_setup, claude_usage, is_refused_login
from upper.models.agents.events import Json
from upper.models.agents.setup import Setup
from upper.models.anthropic_turns import content_blocks
from upper.models.pictures import pictures_in, with_pictures_placed
from upper.models.protocol import Message, ModelError, OnText, Reply, Request
from upper.models.schemas import system_with_schema
from upper.system.files import scratch_dir, write_atomic

# Claude Code reads `@path` in a prompt as a file to attach, and a prompt may quote what an agent under test wrote.
_TEXT_ONLY = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
_MAX_ARGUMENT = 100_000


@dataclass(frozen=True)
class ClaudeCliModel:
    model: str | None = None

    @property
    def name(self) -> str:
        return f"claude-cli/{self.model}" if self.model else "claude-cli"

    @property
    def small(self) -> bool:
        return False

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        request = with_pictures_placed(request)
        pictures = pictures_in(request.messages)
        last: dict[str, Json] = {}

        def on_event(event: Json) -> bool:
            last[event["type"].text] = event
            return is_refused_login(event)

        with scratch_dir() as folder:
            setup = self._setup(request, folder)
            stdin = prompt_text(request)
            if pictures:
                setup.arguments += ["--input-format", "stream-json"]
                message = {"role": "user", "content": content_blocks(stdin, pictures)}
                stdin = json.dumps({"type": "user", "message": message}) + "\n"
            done = ask_program(self.name, "claude", setup, request, folder, on_event, stdin)
        if is_refused_login(last.get("system", Json())):
            raise failure(self.name, "HTTP 401", LOGIN_HINT)
        if "result" not in last:
            raise failure(self.name, done.stderr or done.stdout, LOGIN_HINT)
        reply = self._reply(last["result"])
        if on_text and reply.message.content:
            on_text(reply.message.content)
        return replace(reply, saw_pictures=bool(pictures))

    def _setup(self, request: Request, folder: Path) -> Setup:
        setup = claude_setup({**os.environ, **_TEXT_ONLY}, folder / "claude")
        schema = json.dumps(request.schema)
        # The schema becomes a tool's input, which has to be an object.
        enforced = Json(request.schema)["type"].text == "object" and len(schema) < _MAX_ARGUMENT
        system = request.system if enforced else system_with_schema(request)
        write_atomic(folder / "system.md", system or "Answer the user.")
        setup.arguments += [
            *("--tools", "", "--safe-mode", "--no-session-persistence"),
            *("-p", "--output-format", "stream-json", "--verbose", "--system-prompt-file", str(folder / "system.md")),
            *(["--json-schema", schema] if enforced else []),
            *([f"--model={self.model}"] if self.model else []),
        ]
        return setup

    def _reply(self, result: Json) -> Reply:
        subtype, structured = result["subtype"].text, result["structured_output"].value
        usage = claude_usage(result["usage"], result["total_cost_usd"].number)
        text = result["result"].text if structured is None else json.dumps(structured, ensure_ascii=False)
        if result["stop_reason"].text == "refusal":
            return Reply(Message(role="assistant", content=text), usage, "refusal")
        if "structured_output" in subtype:
            raise ModelError(f"{self.name} gave no reply that fits the schema", "bad_reply")
        if result["is_error"] or subtype != "success":
            message = text or "; ".join(error.text for error in result["errors"]) or subtype
            raise failure(self.name, message, LOGIN_HINT, result["api_error_status"].count)
        stop = result["stop_reason"].text
        return Reply(Message(role="assistant", content=text), usage, "length" if stop == "max_tokens" else "end")
