"""The `http` transport: one POST per call."""

import json
import queue
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from upper.engines.custom.call import Call, Response
from upper.engines.protocol import Fault
from upper.suite.model import HttpTransport
from upper.suite.patterns import glob_matches
from upper.system.errors import UpperError
from upper.system.files import inside
from upper.system.secrets import redact
from upper.system.stop import POLL_SECONDS, check_stop
from upper.system.text import MAX_TEXT_BYTES, clip, decode_output

_FAULTS: dict[int, Fault] = {401: "auth", 403: "auth", 429: "rate_limit"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def address(call: Call, http: HttpTransport) -> str:
    url = call.public(http.url, "http.url")
    if not url.lower().startswith(("http://", "https://")):
        raise UpperError(f"engine.custom.http.url must start with http:// or https://, and {url!r} does not")
    return url


def headers(call: Call, http: HttpTransport) -> dict[str, str]:
    return {name: call.text(value, f"http.headers.{name}") for name, value in http.headers.items()}


def post(call: Call, http: HttpTransport) -> Response:
    payload = call.session_input if http.request_body is None else call.body(http.request_body)
    data = json.dumps(payload, ensure_ascii=False, default=str).encode(errors="replace")
    url, sent = address(call, http), headers(call, http)
    is_typed = any(name.lower() == "content-type" for name in sent)
    body_settings: dict[str, Any] = {"content": data}
    if http.files:
        sent = {name: value for name, value in sent.items() if name.lower() != "content-type"}
        body_settings = {"files": [("payload", (None, data)), *_file_parts(call, http)]}
    elif not is_typed:
        sent["Content-Type"] = "application/json"
    try:
        status, body = fetch(url, call.timeout, headers=sent, **body_settings)
    except TimeoutError:
        return Response(exit_code=1, fault="timeout", error=f"timed out after {call.timeout or 0:.0f} s")
    except OSError as error:
        return Response(exit_code=1, fault="missing", error=f"cannot reach {url} (engine.custom.http.url): {error}")
    text = decode_output(body)
    if status // 100 != 2:
        detail = f"{url} answered HTTP {status}: {clip(redact(text).strip(), 500)}"
        return Response(exit_code=1, fault=_FAULTS.get(status, "crash"), error=detail)
    return Response(text)


def fetch(url: str, timeout: float | None, **request: Any) -> tuple[int, bytes]:
    """Status and body, or OSError. A GET, or a POST if `request` has httpx's keywords for headers and a body.

    It runs in a thread, since a socket's timeout bounds neither a trickle nor Ctrl-C.
    """
    outcome: queue.SimpleQueue[tuple[int, bytes] | OSError] = queue.SimpleQueue()
    threading.Thread(target=lambda: outcome.put(_exchange(url, timeout, request)), daemon=True).start()
    deadline = None if timeout is None else time.monotonic() + timeout
    while deadline is None or time.monotonic() < deadline:
        check_stop()
        try:
            result = outcome.get(timeout=POLL_SECONDS)
        except queue.Empty:
            continue
        if isinstance(result, OSError):
            raise result
        return result
    raise TimeoutError("timed out")


def _exchange(url: str, timeout: float | None, request: dict[str, Any]) -> tuple[int, bytes] | OSError:
    import httpx2

    method = "POST" if request else "GET"
    body = bytearray()
    try:
        # A redirect would take the headers elsewhere, and a proxy cannot reach this machine's own server.
        is_remote = urlsplit(url).hostname not in _LOOPBACK
        with (
            httpx2.Client(timeout=timeout, follow_redirects=False, trust_env=is_remote) as client,
            client.stream(method, url, **request) as reply,
        ):
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MAX_TEXT_BYTES:
                    return OSError(f"the reply is larger than {MAX_TEXT_BYTES // 2**20} MiB")
    except httpx2.TimeoutException:
        return TimeoutError("timed out")
    except (httpx2.HTTPError, httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
        return OSError(str(error))
    return reply.status_code, bytes(body)


def _file_parts(call: Call, http: HttpTransport) -> list[tuple[str, tuple[str, bytes, str]]]:
    uploads = _uploads(call, http)
    return [("files", (name, path.read_bytes(), "application/octet-stream")) for name, path in uploads.items()]


def _uploads(call: Call, http: HttpTransport) -> dict[str, Path]:
    root = call.job.workspace
    names = sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
    present = {name: path for name in names if not name.startswith(".git/") and (path := inside(root, name))}
    chosen: dict[str, Path] = {}
    for wanted in http.files:
        pattern = call.path(wanted.path, "http.files").relative_to(root.resolve()).as_posix()
        found = {name: path for name, path in present.items() if name == pattern or glob_matches(name, [pattern])}
        if wanted.required and not found:
            raise UpperError(f"engine.custom.http.files: nothing in the workspace matches {wanted.path!r}")
        chosen |= found
    return chosen
