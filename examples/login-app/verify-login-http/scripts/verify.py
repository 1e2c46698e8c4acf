#!/usr/bin/env python3
"""Check the login of a running application through its API."""

import argparse
import os
import sys

from steps import read_settings, report
from web import Web


def check(run, inputs):
    settings = read_settings()
    web = Web(inputs.base_url, settings)
    password = os.environ["VERIFY_PASSWORD"]

    def log_in(secret):
        fields = {settings["user_field"]: inputs.username, settings["password_field"]: secret}
        return web.send("POST", settings["login_path"], data=fields)

    with run.step("log in"):
        reply = log_in(password)
        reply.expect(reply.status == 200, "the right password was not accepted")
        session = {"Authorization": f"Bearer {reply.field(settings['session_field'])}"}
    try:
        with run.step("see the account"):
            reply = web.send("GET", settings["account_path"], headers=session)
            run.output["user"] = reply.field(settings["name_field"])
            reply.expect(run.output["user"] == inputs.username, "the session belongs to someone else")
    finally:
        with run.step("log out"):
            reply = web.send("POST", settings["logout_path"], headers=session)
            reply.expect(reply.status == 200, "the logout did not work")
    with run.step("refuse a wrong password"):
        reply = log_in(f"{password}-wrong")
        reply.expect(reply.status == 401, "a wrong password was not refused")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--username", required=True)
    sys.exit(report(check, parser.parse_args()))
