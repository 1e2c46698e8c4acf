#!/usr/bin/env python3
"""A small login application on loopback, with switches that change or break it."""

import argparse
import json
import os
import secrets
from html import escape
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

SWITCHES = ("renamed-endpoint", "renamed-field", "changed-selector", "broken-login", "any-password")
USERS = {"demo": "open-sesame"}


class App(ThreadingHTTPServer):
    def __init__(self, port, switches):
        super().__init__(("127.0.0.1", port), Handler)
        self.switches = switches
        self.sessions = {}
        self.login_path = "/api/sessions" if "renamed-endpoint" in switches else "/api/login"
        self.user_field = "account" if "renamed-field" in switches else "username"
        self.button_id = "continue" if "changed-selector" in switches else "sign-in"

    def log_in(self, fields):
        """An HTTP status, and a session token or an error."""
        if missing := [name for name in (self.user_field, "password") if not isinstance(fields.get(name), str)]:
            return 422, f"missing field: {', '.join(missing)}"
        user = fields[self.user_field]
        if user not in USERS or (USERS[user] != fields["password"] and "any-password" not in self.switches):
            return 401, "wrong user name or password"
        if "broken-login" in self.switches:
            return 500, "the session store is unavailable"
        token = secrets.token_hex(16)
        self.sessions[token] = user
        return 200, token


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        routes = {
            ("GET", "/"): self.home_page,
            ("GET", "/login"): self.login_page,
            ("POST", "/login"): self.submit_form,
            ("POST", "/logout"): self.leave_page,
            ("GET", "/api"): self.index,
            ("POST", self.server.login_path): self.open_session,
            ("GET", "/api/me"): self.show_user,
            ("POST", "/api/logout"): self.close_session,
        }
        self.body = self.rfile.read(int(self.headers.get("Content-Length") or 0)).decode(errors="replace")
        cookie = SimpleCookie(self.headers.get("Cookie", "")).get("session")
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ") or (cookie and cookie.value)
        self.user = self.server.sessions.get(self.token)
        routes.get((self.command, self.path), self.not_found)()

    do_POST = do_GET

    def not_found(self):
        self.send_json(404, error="no such endpoint")

    def index(self):
        login = f"POST {self.server.login_path} ({self.server.user_field}, password)"
        self.send_json(200, endpoints=[login, "GET /api/me", "POST /api/logout"])

    def open_session(self):
        try:
            fields = dict(json.loads(self.body))
        except (ValueError, TypeError):
            return self.send_json(400, error="the body must be a JSON object")
        status, result = self.server.log_in(fields)
        return self.send_json(status, **{"token" if status == 200 else "error": result})

    def show_user(self):
        if self.user:
            self.send_json(200, name=self.user)
        else:
            self.send_json(401, error="not logged in")

    def close_session(self):
        self.server.sessions.pop(self.token, None)
        self.send_json(200)

    def home_page(self):
        if self.user:
            leave = '<form method="post" action="/logout"><button id="sign-out">Sign out</button></form>'
            self.send_page(200, f'<h1 id="greeting">Welcome, {escape(self.user)}</h1>{leave}')
        else:
            self.redirect("/login")

    def login_page(self, status=200, error=""):
        alert = f'<p id="error" role="alert">{escape(error)}</p>' if error else ""
        self.send_page(
            status,
            f"""<h1>Sign in</h1>{alert}<form method="post" action="/login">
            <label>User <input name="{self.server.user_field}"></label>
            <label>Password <input name="password" type="password"></label>
            <button id="{self.server.button_id}">Sign in</button></form>""",
        )

    def submit_form(self):
        status, result = self.server.log_in(dict(parse_qsl(self.body, keep_blank_values=True)))
        if status == 200:
            self.redirect("/", token=result)
        else:
            self.login_page(status, result)

    def leave_page(self):
        self.server.sessions.pop(self.token, None)
        self.redirect("/login")

    def redirect(self, path, token=""):
        self.send(303, "", {"Location": path, "Set-Cookie": f"session={token}; Path=/; HttpOnly"})

    def send_json(self, status, **fields):
        self.send(status, json.dumps(fields), {"Content-Type": "application/json"})

    def send_page(self, status, content):
        self.send(status, f"<!doctype html><title>Login app</title>{content}", {"Content-Type": "text/html"})

    def send(self, status, text, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text.encode())}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("switches", nargs="*", help=f"besides those in switches.txt: {', '.join(SWITCHES)}")
    parser.add_argument("--port", type=int, default=os.environ.get("APP_PORT", "8000"))
    arguments = parser.parse_args()
    lines = Path(__file__).with_name("switches.txt").read_text(encoding="utf-8-sig").splitlines()
    switches = {*arguments.switches, *(word for line in lines for word in line.partition("#")[0].split())}
    if unknown := sorted(switches.difference(SWITCHES)):
        parser.error(f"unknown switch {unknown[0]}; choose from {', '.join(SWITCHES)}")
    with App(arguments.port, switches) as app:
        print(f"Listening on http://127.0.0.1:{app.server_port}", flush=True)
        app.serve_forever()


if __name__ == "__main__":
    main()
