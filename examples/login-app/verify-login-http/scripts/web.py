"""HTTP with cookies and a timeout. A failed expectation shows what was asked and what came back."""

import json
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, Request, build_opener

from steps import Failed

EXCERPT = 1500


class Web:
    def __init__(self, base_url, settings):
        self.base_url = base_url.rstrip("/")
        self.timeout = float(settings["timeout_seconds"])
        self.index_path = settings.get("index_path")
        self.opener = build_opener(HTTPCookieProcessor())

    def send(self, method, path, *, data=None, form=None, headers=None):
        """`data` is sent as JSON, and `form` as a form. Any status is a Reply."""
        request = Request(self.base_url + path, method=method, headers=headers or {})
        if data is not None:
            request.data = json.dumps(data).encode()
            request.add_header("Content-Type", "application/json")
        elif form is not None:
            request.data = urlencode(form).encode()
        asked = {"request": f"{method} {path}", "sent_fields": list(data or form or ())}
        try:
            try:
                response = self.opener.open(request, timeout=self.timeout)
            except HTTPError as refusal:
                response = refusal
            with response:
                return Reply(self, asked, response.status, response.headers, response.read().decode(errors="replace"))
        except (OSError, HTTPException) as error:
            raise Failed(f"the application did not answer: {error}", **asked) from error

    def index(self):
        """What the application says that it offers, which tells a moved endpoint from a broken one."""
        try:
            return {"index": self.send("GET", self.index_path).text[: 2 * EXCERPT]} if self.index_path else {}
        except Failed:
            return {}


class Reply:
    def __init__(self, web, asked, status, headers, text):
        self.web, self.asked, self.status, self.headers, self.text = web, asked, status, headers, text

    def expect(self, holds, reason):
        if not holds:
            raise Failed(reason, **self.asked, http_status=self.status, body=self.text[:EXCERPT], **self.web.index())

    def field(self, name):
        """A value of the JSON body, which must be there. Dots lead into nested objects."""
        try:
            value = json.loads(self.text)
            for key in name.split("."):
                value = value[key]
        except (ValueError, LookupError, TypeError):
            value = None
        self.expect(value is not None, f"the reply has no field {name!r}")
        return value
