"""The JSON that a custom engine answers with."""

import json
from typing import Any

from pydantic import Field, ValidationError, field_validator

from upper.suite.transcript import Entry
from upper.system.errors import UpperError
from upper.system.lenient import Lenient, without_nulls
from upper.system.secrets import redact
from upper.system.text import clip

_ROLES = ("user", "assistant", "tool_call", "tool_result", "error")


class ArtifactFile(Lenient):
    name: str = ""
    path: str | None = None
    url: str | None = None
    content: str | None = None
    content_base64: str | None = None


class Artifacts(Lenient):
    workspace_diff: str | None = None
    logs: str = ""
    generated_files: list[str] = Field(default_factory=list)
    files: list[ArtifactFile] = Field(default_factory=list)


class SessionResult(Lenient):
    exit_code: int
    final_message: str = ""
    model: str | None = None
    session_id: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    stderr: str = ""
    transcript: list[Entry] = Field(default_factory=list)
    artifacts: Artifacts = Artifacts()
    error: Any = None

    @property
    def reported_error(self) -> str:
        """An error in the transcript counts unless a reply follows it, which shows that the agent recovered."""
        if self.error:
            return self.error if isinstance(self.error, str) else json.dumps(self.error, ensure_ascii=False)
        for entry in reversed(self.transcript):
            text = (entry.content or "").strip()
            if entry.role == "assistant" and text:
                break
            if entry.role == "error" and self.final_message.strip() in ("", text):
                return text or "it gave no detail"
        return ""

    @field_validator("transcript", mode="before")
    @classmethod
    def _known_roles(cls, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        entries = [_entry(item) if isinstance(item, dict) else item for item in value]
        return [entry for entry in entries if not isinstance(entry, dict) or entry.get("role") in _ROLES]


def _entry(item: dict[str, Any]) -> dict[str, Any]:
    entry = {key: without_nulls(value) for key, value in without_nulls(item).items()}
    if entry.get("role") == "tool":
        entry["role"] = "tool_result"
    for holder in (entry, entry.get("tool_result")):
        if isinstance(holder, dict) and not isinstance(holder.get("content", ""), str):
            holder["content"] = json.dumps(holder["content"], ensure_ascii=False)
    for part, key in (("tool_call", "id"), ("tool_result", "call_id")):
        if isinstance(holder := entry.get(part), dict) and key in holder:
            holder[key] = str(holder[key])
    return entry


def read_result(body: str) -> SessionResult:
    try:
        return SessionResult.model_validate(json.loads(body))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the whole"
        raise UpperError(f"the engine's result is not valid: {where}: {first['msg'].lower()}") from error
    except (ValueError, RecursionError) as error:
        shown = repr(clip(redact(body).strip(), 200)) if body.strip() else "nothing"
        raise UpperError(
            f"the engine's result is not JSON; it gave {shown}. "
            "If that is its answer, set engine.custom.response_format to text"
        ) from error
