#!/usr/bin/env python3
"""Check the login of a running application in a browser."""

import argparse
import os
import sys

from browser import expect, open_page
from steps import read_settings, report


def check(run, inputs):
    settings = read_settings()
    password = os.environ["VERIFY_PASSWORD"]
    with open_page(settings) as page:
        greeting = page.locator(settings["greeting"])

        def log_in(secret):
            page.goto(inputs.base_url.rstrip("/") + settings["login_path"])
            page.fill(settings["user_input"], inputs.username)
            page.fill(settings["password_input"], secret)
            page.click(settings["submit_button"])
            greeting.or_(page.locator(settings["error_message"])).wait_for()

        with run.step("log in"):
            log_in(password)
            expect(greeting.is_visible(), "the right password was not accepted")
        with run.step("see the account"):
            run.output["greeting"] = greeting.inner_text()
            expect(inputs.username in run.output["greeting"], "the page greets someone else")
        with run.step("log out"):
            page.click(settings["logout_button"])
            page.wait_for_selector(settings["password_input"])
        with run.step("refuse a wrong password"):
            log_in(f"{password}-wrong")
            expect(not greeting.is_visible(), "a wrong password was not refused")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--username", required=True)
    sys.exit(report(check, parser.parse_args()))
