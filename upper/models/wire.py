"""What the HTTP protocols have in common."""

import json
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

from upper.models.credentials import Credentials
from upper.models.protocol import OnText, Reply, Request, ToolCall

Json = dict[str, Any]
# The SDKs refuse to start without a key, though many servers need none.
NO_KEY = "unused"
# A limit on the reply also covers the thinking before it, so it is raised by this much.
THINKING_TOKENS = 8000
_STREAM_ERRORS = {"rate_limit": 429, "overloaded": 529, "invalid": 400, "context_length": 400, "quota": 429}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    credentials: Credentials

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}"


@dataclass
class CallFailed(Exception):
    """One attempt failed. `status` is None if the connection did, and 200 if the body made no sense."""

    status: int | None
    message: str
    retry_after: str | None = None
    body: str = ""
    """The whole error, whose codes may say more than its message."""


class Wire(Protocol):
    @property
    def optional(self) -> Mapping[str, tuple[str, ...]]:
        """The features that a server may lack, each with words by which a complaint names it."""

    def send(self, request: Request, on_text: OnText, without: frozenset[str]) -> Reply:
        """One attempt, leaving out the features in `without`. Raises CallFailed."""


@contextmanager
def failures_of(sdk: ModuleType) -> Iterator[None]:
    """Both SDKs name their errors alike."""
    import httpx2

    try:
        yield
    except sdk.APIStatusError as error:
        message, headers = error_text(error.body) or error.message, error.response.headers
        status = error.status_code if error.status_code >= 300 else stream_status(error.body)
        raise CallFailed(status, message, headers.get("retry-after"), str(error.body)) from error
    except (sdk.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise CallFailed(None, str(error.__cause__ or error) or type(error).__name__) from error
    except sdk.APIError as error:
        raise failure_in_stream(error.body or error.message) from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CallFailed(200, f"{type(error).__name__}: {error}") from error


def error_text(body: object) -> str:
    if isinstance(body, list) and body:
        return error_text(body[0])  # Gemini wraps its error in a list.
    if not isinstance(body, dict):
        return str(body or "")
    text = error_text(body.get("error") or body.get("message") or body.get("detail") or json.dumps(body))
    # OpenRouter says only "Provider returned error", and puts what that provider said here.
    metadata = body.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):
        return f"{text} ({metadata.get('provider_name') or 'the provider'}: {error_text(metadata['raw'])})"
    return text


def failure_in_stream(error: object) -> CallFailed:
    return CallFailed(stream_status(error), error_text(error), body=str(error))


def stream_status(error: object) -> int:
    """The status that an error would have had, had it come before the reply began."""
    text = str(error).lower()
    stated = re.search(r"'code': ([45]\d\d)\b", text)
    if stated:
        return int(stated[1])
    return next((status for clue, status in _STREAM_ERRORS.items() if clue in text), 500)


def events_of(
    sdk: ModuleType, response: Any, whole: Callable[[Json], Iterable[Json]], streamed: bool
) -> Iterator[Json]:
    """The events of an SDK's raw streaming response. `whole` makes events of a reply that was not streamed."""
    if streamed and "event-stream" in response.headers.get("content-type", ""):
        # As plain JSON: building the SDK's event classes costs more than all the rest of a call.
        yield from response.parse(to=sdk.Stream[object])
        return
    text = response.text().strip()
    if text.startswith(("data:", "event:")):
        lines = (line.removeprefix("data:").strip() for line in text.split("\n") if line.startswith("data:"))
        yield from (json.loads(line) for line in lines if line != "[DONE]")
        return
    body = json.loads(text)
    if body.get("error"):
        raise failure_in_stream(body)
    yield from whole(body)


def tool_call(call_id: str | None, name: str, arguments: Any) -> ToolCall:
    call_id = call_id or f"call_{secrets.token_hex(6)}"
    try:
        value = json.loads(arguments.strip() or "{}", strict=False) if isinstance(arguments, str) else arguments
    except ValueError:
        value = None
    if isinstance(value, dict):
        return ToolCall(id=call_id, name=name, arguments=value)
    return ToolCall(id=call_id, name=name, arguments={}, malformed=str(arguments))


def sendable(body: Json) -> Json:
    """Without lone surrogates, which undecodable file names bring in and the SDKs cannot encode."""
    cleaned: Json = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
    return cleaned
