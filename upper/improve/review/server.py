"""Serve the review page on loopback, to whoever has its token."""

import os
import secrets
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from pydantic import ValidationError

from upper.improve.review.feedback import FeedbackStore, Notes
from upper.improve.review.sheet import Sheet
from upper.system.errors import UpperError

_HOST = "127.0.0.1"
_MAX_BODY_BYTES = 10 * 2**20
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def open_in_browser(url: str) -> None:
    """Open the page where there is a desktop. Elsewhere, a text browser would take over the terminal."""
    import webbrowser

    if sys.platform == "darwin" or any(name in os.environ for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")):
        # Some browsers do not return until their window is closed.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


class ReviewServer(ThreadingHTTPServer):
    """It serves from a thread of its own, from `start` until `close`."""

    def __init__(self, sheet: Sheet, store: FeedbackStore, port: int = 0) -> None:
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError as error:
            advice = "name another with --port, or write a file with --static"
            raise UpperError(f"cannot listen on port {port} ({error.strerror}); {advice}") from error
        self.sheet = sheet
        self.store = store
        self.pairs = {pair.id: pair for pair in sheet.pairs}
        self.path = f"/{secrets.token_urlsafe(24)}/"
        self.url = f"http://{_HOST}:{self.server_port}{self.path}"
        self.finished = threading.Event()
        """Set when the author presses Finish."""

    def start(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def save(self, sent: Notes) -> None:
        notes = {pair: note for pair, note in sent.notes.items() if pair in self.pairs}
        for pair in notes:
            self.store.keep_pair(self.pairs[pair])
        self.store.add(notes)


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        from upper.improve.review.page import draw_page

        if self._route() != "":
            self._send(HTTPStatus.FORBIDDEN, "Open the address that `upper review` printed.")
            return
        try:
            page = draw_page(self.server.sheet, self.server.store.read(), served=True)
        except UpperError as error:
            self._send(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
        else:
            self._send(HTTPStatus.OK, page, "text/html")

    def do_POST(self) -> None:
        route = self._route()
        length = self.headers.get("Content-Length", "")
        if route not in ("notes", "finish"):
            self._send(HTTPStatus.FORBIDDEN, "Open the address that `upper review` printed.")
        elif not length.isdecimal() or int(length) > _MAX_BODY_BYTES:
            self._send(HTTPStatus.BAD_REQUEST, "The notes are too long.")
        elif self._save(self.rfile.read(int(length))) and route == "finish":
            self.server.finished.set()

    def _save(self, body: bytes) -> bool:
        try:
            self.server.save(Notes.model_validate_json(body))
        except ValidationError:
            self._send(HTTPStatus.BAD_REQUEST, "These are no review notes.")
            return False
        except (UpperError, OSError) as error:
            self._send(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
            return False
        self._send(HTTPStatus.OK, "Saved.")
        return True

    def _route(self) -> str | None:
        """Return what follows the token, or None for a request that lacks it or was addressed to another host."""
        host = self.headers.get("Host", "").partition(":")[0]
        expected = self.server.path
        given = self.path[: len(expected)]
        if host in (_HOST, "localhost") and secrets.compare_digest(given.encode(), expected.encode()):
            return self.path[len(expected) :].partition("?")[0]
        return None

    def _send(self, status: HTTPStatus, text: str, media_type: str = "text/plain") -> None:
        body = text.encode(errors="replace")
        headers = {**_HEADERS, "Content-Type": f"{media_type}; charset=utf-8", "Content-Length": str(len(body))}
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Requests hold the token, so none is logged."""
