"""Codex as a model, for users who have its login and no API key."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upper.models.agents.asking import ask_program, failure, prompt_text
from upper.models.agents.codex import LOGIN_HINT, codex_setup, codex_usage, has_login, user_skills_off
from upper.models.agents.events import Json, api_fault
from upper.models.agents.setup import Setup
from upper.models.credentials import Credentials, credentials_for
from upper.models.pictures import pictures_in, with_pictures_placed
from upper.models.prices import price_of_sum
from upper.models.protocol import Message, OnText, Reply, Request
from upper.models.schemas import strict_schema, system_with_schema
from upper.system.files import scratch_dir, write_atomic, write_json

# It cannot be left with no tools at all, so the sandbox is read-only as well.
_TOOLS = ("shell_tool", "unified_exec", "multi_agent", "view_image", "goals", "sleep_tool", "image_generation", "hooks")
_TEXT_ONLY = {
    "sandbox_mode": "read-only",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "agents": {"enabled": False},
    "features": dict.fromkeys(_TOOLS, False),
}


@dataclass(frozen=True)
class CodexCliModel:
    model: str | None = None

    @property
    def name(self) -> str:
        return f"codex-cli/{self.model}" if self.model else "codex-cli"

    @property
    def small(self) -> bool:
        return False

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        request = with_pictures_placed(request)
        pictures = pictures_in(request.messages)
        stdin = prompt_text(request)
        for number, picture in enumerate(pictures, 1):
            stdin += f"\nImage {number} shows {picture.label!r}."
        last: dict[str, Json] = {}
        errors: list[str] = []

        def on_event(event: Json) -> bool:
            last[event["item"]["type"].text or event["type"].text] = event
            if event["type"].text in ("error", "turn.failed"):
                errors.append(event["message"].text or event["error"]["message"].text)
            return [api_fault(error) for error in errors[-2:]] == ["auth", "auth"]

        with scratch_dir() as folder:
            setup, model = self._setup(request, folder)
            done = ask_program(self.name, "codex", setup, request, folder, on_event, stdin)
        if "turn.completed" not in last:
            raise failure(self.name, errors[-1] if errors else done.stderr, LOGIN_HINT)
        text = last.get("agent_message", Json())["item"]["text"].text
        if on_text and text:
            on_text(text)
        usage = codex_usage(last["turn.completed"]["usage"])
        cost = price_of_sum("openai", model, usage)
        priced = usage.model_copy(update={"cost_usd": cost})
        return Reply(Message(role="assistant", content=text), priced, saw_pictures=bool(pictures))

    def _setup(self, request: Request, folder: Path) -> tuple[Setup, str | None]:
        # Codex sends any schema as a strict one, so one that cannot be made strict is only described.
        strict = strict_schema(request.schema) if request.schema and request.schema.get("type") == "object" else None
        write_atomic(folder / "system.md", (request.system if strict else system_with_schema(request)) or "Answer.")
        settings: dict[str, Any] = {**_TEXT_ONLY, "model_instructions_file": str(folder / "system.md")}
        settings["skills"] = {"include_instructions": False, "bundled": {"enabled": False}, "config": user_skills_off()}
        settings |= {"model": self.model} if self.model else {}
        # Whoever names this model means their login, not a key that is set for something else.
        found = Credentials() if has_login() else credentials_for("openai")
        setup, model = codex_setup(os.environ, folder / "codex", settings, found.api_key, found.base_url)
        if strict:
            write_json(folder / "schema.json", strict)
            setup.arguments += ["--output-schema", str(folder / "schema.json")]
        for number, picture in enumerate(pictures_in(request.messages), 1):
            path = folder / f"image-{number}.{picture.media_type.removeprefix('image/')}"
            write_atomic(path, picture.data)
            setup.arguments += ["--image", str(path)]
        setup.arguments += ["--ephemeral", "-"]
        return setup, model
