"""The recording's file: a header line, then a line of JSON for each model call."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from upper.models.local_paths import LocalPaths, map_text
from upper.models.protocol import Fault, Message, Request
from upper.models.structured import describe
from upper.models.usage import Usage
from upper.system.errors import UpperError
from upper.system.secrets import known_secrets, redact
from upper.system.text import read_text

FORMAT_VERSION = 1
HEADER = {"format": "upper-recording", "format_version": FORMAT_VERSION}


class RecordedCall(BaseModel):
    model: str
    small: bool = False
    tools: list[str] = []
    reply_keys: list[str] = []
    """The top-level keys of the schema that the reply had to follow."""
    continues: int | None = None
    """In the file: the number of the call whose conversation goes on. Only what is new is then stored."""
    system: str = ""
    messages: list[Message] = []
    reply: Message | None = None
    stop: Literal["end", "tool_use", "length", "refusal"] = "end"
    usage: Usage = Usage()
    error: str | None = None
    fault: Fault | None = None

    @classmethod
    def asking(cls, model: str, request: Request) -> "RecordedCall":
        keys = list((request.schema or {}).get("properties", {}))
        tools = [tool.name for tool in request.tools]
        return cls(model=model, tools=tools, reply_keys=keys, system=request.system, messages=list(request.messages))

    def scrubbed(self, paths: LocalPaths) -> "RecordedCall":
        """Without keys, local paths or the provider's opaque data."""
        secrets, opaque = known_secrets(), {"provider_data"}
        data = self.model_dump(exclude={"messages": {"__all__": opaque}, "reply": opaque})

        def clean(text: str) -> str:
            return paths.scrub(redact(text, secrets)).encode(errors="replace").decode()

        return RecordedCall.model_validate(map_text(data, clean))

    @property
    def conversation(self) -> list[Message]:
        return [*self.messages, self.reply] if self.reply else self.messages

    @property
    def request_text(self) -> str:
        return "\n".join([self.system, *map(text_of, self.messages)])


def text_of(message: Message) -> str:
    calls = (f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in message.tool_calls)
    return "\n".join([message.content, *calls])


@dataclass(frozen=True)
class Line:
    stored: RecordedCall
    whole: RecordedCall
    """With the earlier part of its conversation filled in."""


def read_recording(path: Path) -> list[Line]:
    texts = [(number, text) for number, text in enumerate(read_text(path, 2**29).split("\n"), 1) if text.strip()]
    _check_header(texts[0][1] if texts else "", path)
    lines: list[Line] = []
    for number, text in texts[1:]:
        try:
            whole = stored = RecordedCall.model_validate_json(text)
        except ValidationError as error:
            raise UpperError(f"this is not a recorded call ({describe(error)})", path, number) from None
        if stored.continues is not None:
            if not 1 <= stored.continues <= len(lines):
                raise UpperError(f"this continues call {stored.continues}, which is not before it", path, number)
            earlier = lines[stored.continues - 1].whole
            messages = [*earlier.conversation, *stored.messages]
            whole = stored.model_copy(update={"system": earlier.system, "messages": messages})
        lines.append(Line(stored, whole))
    return lines


def _check_header(text: str, path: Path) -> None:
    try:
        header = json.loads(text)
        version = int(header["format_version"]) if header["format"] == HEADER["format"] else None
    except (ValueError, LookupError, TypeError):
        version = None
    if version is None:
        raise UpperError("this is not a recording of upper's; make one with --record", path, 1)
    if version > FORMAT_VERSION:
        raise UpperError(f"the recording has format_version {version}, which needs a newer upper", path, 1)
