import shutil

import pytest

from tests.support.outcomes import MARKUP, repair, run_of, trial
from upper.report.files import write_repair_reports, write_run_reports

pytestmark = pytest.mark.real


@pytest.fixture
def open_page():
    from playwright.sync_api import sync_playwright

    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("no chromium on PATH")
    noise = []

    def open_file(path, width=1200, **settings):
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **settings)
        page.on("request", lambda request: request.url == path.as_uri() or noise.append(request.url))
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.goto(path.as_uri())
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield open_file
        browser.close()
    assert noise == []


def test_a_cell_leads_to_its_evidence_and_transcript(tmp_path, open_page):
    page = open_page(write_repair_reports(*repair(), tmp_path))
    evidence = page.locator(".checks pre", has_text="about 120 EUR").first
    assert not evidence.is_visible()
    page.get_by_role("link", name="0/4").click()
    assert evidence.is_visible()
    page.locator(":target .transcript summary").first.click()
    assert page.locator(":target").get_by_text("cat invoice.csv").first.is_visible()
    assert page.locator("#attempt-2 .diff .removed").inner_text().strip() == "-Add the amounts in your head."
    assert page.locator("#attempt-2 .pill").inner_text() == "rejected"


def test_markup_is_inert_and_a_phone_needs_no_sideways_scrolling(tmp_path, open_page):
    path = write_repair_reports(*repair(MARKUP + "x" * 400), tmp_path)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = open_page(path, width=360, color_scheme=scheme)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.title().endswith("upper repair") and "<img src=x" in page.locator("h1").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_passing_cases_can_be_hidden(tmp_path, open_page):
    run = run_of(*(trial(f"case-{n}", "PASS" if n else "FAIL") for n in range(30)))
    page = open_page(write_run_reports(run, ["html"], tmp_path)[-1])
    page.get_by_label("Hide cases that always passed").check()
    assert page.locator("tbody th:visible").all_inner_texts() == ["case-0"]
