"""The `http` transport: one POST per call."""

import json
import queue
import secrets
import threading
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from pathlib import Path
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
    url, sent = address(call, http), {"Content-Type": "application/json", **headers(call, http)}
    if http.files:
        sent = {name: value for name, value in sent.items() if name.lower() != "content-type"}
        sent["Content-Type"], data = _multipart(data, _uploads(call, http))
    try:
        status, body = fetch(url, call.timeout, data, sent)
    except TimeoutError:
        return Response(exit_code=1, fault="timeout", error=f"timed out after {call.timeout or 0:.0f} s")
    except OSError as error:
        return Response(exit_code=1, fault="missing", error=f"cannot reach {url} (engine.custom.http.url): {error}")
    text = decode_output(body)
    if status // 100 != 2:
        detail = f"{url} answered HTTP {status}: {clip(redact(text).strip(), 500)}"
        return Response(exit_code=1, fault=_FAULTS.get(status, "crash"), error=detail)
    return Response(text)


def fetch(
    url: str, timeout: float | None, data: bytes | None = None, sent: dict[str, str] | None = None
) -> tuple[int, bytes]:
    """Status and body, or OSError. In a thread, since a socket's timeout bounds neither a trickle nor Ctrl-C."""
    outcome: queue.SimpleQueue[tuple[int, bytes] | OSError] = queue.SimpleQueue()
    threading.Thread(target=lambda: outcome.put(_exchange(url, timeout, data, sent or {})), daemon=True).start()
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


def _exchange(url: str, timeout: float | None, data: bytes | None, sent: dict[str, str]) -> tuple[int, bytes] | OSError:
    try:
        # Only these handlers: a redirect would take the headers elsewhere, and a file: URL would read the disk.
        opener = urllib.request.OpenerDirector()
        proxies = urllib.request.ProxyHandler({} if urlsplit(url).hostname in _LOOPBACK else None)
        for handler in (urllib.request.HTTPHandler, urllib.request.HTTPSHandler, urllib.request.UnknownHandler):
            opener.add_handler(handler())
        opener.add_handler(proxies)
        with opener.open(urllib.request.Request(url, data, sent), timeout=timeout) as reply:
            body = reply.read(MAX_TEXT_BYTES + 1)
    except urllib.error.URLError as error:
        return error.reason if isinstance(error.reason, OSError) else OSError(error.reason)
    except OSError as error:
        return error
    except (HTTPException, ValueError) as error:
        return OSError(str(error))
    if len(body) > MAX_TEXT_BYTES:
        return OSError(f"the reply is larger than {MAX_TEXT_BYTES // 2**20} MiB")
    return reply.status, body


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


def _multipart(payload: bytes, files: dict[str, Path]) -> tuple[str, bytes]:
    boundary = secrets.token_hex(16)
    parts = [('name="payload"', payload)]
    for name, path in files.items():
        quoted = name.replace("\\", "\\\\").replace('"', '\\"').replace("\r", "%0D").replace("\n", "%0A")
        head = f'name="files"; filename="{quoted}"\r\nContent-Type: application/octet-stream'
        parts.append((head, path.read_bytes()))
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode(errors="replace") + data + b"\r\n"
        for head, data in parts
    )
    return f"multipart/form-data; boundary={boundary}", body + f"--{boundary}--\r\n".encode()
