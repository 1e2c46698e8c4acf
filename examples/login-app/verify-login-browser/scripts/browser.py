"""A headless browser. A failure shows the page's text and controls, and leaves a screenshot in artifacts/."""

import shutil
from contextlib import contextmanager, suppress

from steps import ROOT, Failed, Missing

EXCERPT = 1000
PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
# Values are left out, since they may be passwords.
CONTROLS = """nodes => nodes.slice(0, 40).map(node => {
    const named = ["id", "name", "type", "role", "action", "href", "aria-label", "data-testid"]
        .filter(name => node.hasAttribute(name))
        .map(name => ` ${name}='${node.getAttribute(name)}'`);
    const text = node.matches("button, a") ? node.innerText.slice(0, 60) : "";
    return `<${node.localName}${named.join("")}>${text}`;
})"""


@contextmanager
def open_page(settings):
    """A Playwright page. An element that does not appear in time fails the check."""
    try:
        from playwright.sync_api import Error, sync_playwright
        from playwright.sync_api import TimeoutError as TooSlow
    except ImportError as error:
        raise Missing("Playwright is not installed; run `pip install -r requirements.txt`") from error
    with sync_playwright() as playwright:
        try:
            program = next(filter(None, map(shutil.which, PROGRAMS)), None)
            page = playwright.chromium.launch(executable_path=program).new_page()
        except Error as error:
            raise Missing("Chromium cannot start; run `playwright install --with-deps chromium`") from error
        page.set_default_timeout(float(settings["timeout_seconds"]) * 1000)
        responses = []
        page.on("response", lambda seen: responses.append(f"{seen.request.method} {seen.url} {seen.status}"))
        try:
            yield page
        except (Failed, Error) as error:
            if not isinstance(error, (Failed, TooSlow)) and "net::" not in str(error):
                raise
            evidence = {**getattr(error, "evidence", {}), "url": page.url, "responses": responses[-10:]}
            with suppress(Error, OSError):
                evidence["text"] = page.inner_text("body")[:EXCERPT]
                evidence["controls"] = page.locator("form, input, select, textarea, button, a, [id]").evaluate_all(
                    CONTROLS
                )
                page.screenshot(path=ROOT / "artifacts" / "failure.png")
            raise Failed(" ".join(str(error).split())[:300], **evidence) from error


def expect(holds, reason):
    if not holds:
        raise Failed(reason)
