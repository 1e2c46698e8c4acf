import shutil

import pytest

from upper.improve.pairs import Judgement, Output, Pair
from upper.improve.review.feedback import FeedbackStore
from upper.improve.review.server import ReviewServer
from upper.improve.review.sheet import Sheet

pytestmark = pytest.mark.real

SCRIPT = "<script>top.document.title = 'ran'; console.log('ran')</script>"
MARKUP = f"</script></textarea>{SCRIPT}<img src=x onerror=\"document.title='ran'\"> [a](javascript:1) ![b](b.png)"


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("no chromium on PATH")
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.text == "ran" and errors.append("an output's script ran"))
        yield page
        browser.close()
    assert errors == []


@pytest.fixture
def server(tmp_path):
    files = {"page.html": f"<h1>Made</h1>{SCRIPT}".encode(), "a.svg": f"<svg>{SCRIPT}</svg>".encode()}
    judged = Judgement(winner="new", reason="It is warmer.")
    pairs = [
        Pair(case_id="a", request="Greet Ann.", old=Output(reply="Hi"), new=Output(reply="Hello"), judgement=judged),
        Pair(case_id=MARKUP, request=MARKUP, old=Output(reply="x" * 500), new=Output(reply=MARKUP, files=files)),
    ]
    sheet = Sheet(skill="greet", pairs=pairs, old_label="without the patch", new_label="with it", diff=f"+{MARKUP}")
    server = ReviewServer(sheet, FeedbackStore(tmp_path)).start()
    yield server
    server.close()


def test_keys_vote_blind_and_a_reload_loses_nothing(page, server):
    first = server.sheet.pairs[0]
    page.goto(server.url)
    assert "patch" not in page.inner_text("main") and "warmer" not in page.inner_text("main")
    page.keyboard.press("1" if first.sides["A"] == "old" else "3")
    page.keyboard.press("c")
    page.keyboard.type("Use 1 name, s'il vous plaît")
    page.reload()
    assert page.input_value("#comment") == "Use 1 name, s'il vous plaît"
    page.keyboard.press("s")
    assert page.inner_text("#count-differ") == "1" and "It is warmer." in page.inner_text(".differs")
    page.get_by_role("button", name="Finish").click()
    page.get_by_text("All is saved").wait_for()
    note = server.store.read().notes[first.id]
    assert (note.vote, note.comment, server.finished.wait(5)) == ("old", "Use 1 name, s'il vous plaît", True)


def test_what_is_typed_while_the_server_is_away_arrives_later(page, server):
    page.goto(server.url)
    page.context.set_offline(True)
    page.fill("#comment", "Typed offline.")
    page.get_by_text("Not saved").wait_for()
    page.goto("about:blank")
    page.context.set_offline(False)
    page.goto(f"{server.url}#summary-1")
    page.get_by_role("button", name="Finish").click()
    page.get_by_text("All is saved").wait_for()
    assert list(server.store.read().open_comments.values()) == ["Typed offline."]


def test_outputs_run_no_script_and_a_phone_needs_no_sideways_scrolling(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server.url)
    page.keyboard.press("ArrowRight")
    assert page.frame_locator("iframe").get_by_text("Made").is_visible()
    assert page.locator(".reply a, .reply img").count() == 0
    for key in ("d", "s", "s"):
        page.keyboard.press(key)
        assert (page.title(), page.evaluate("document.documentElement.scrollWidth")) == ("greet · upper review", 360)


def test_the_static_page_saves_a_file_that_is_imported(page, upper, run_twice, tmp_path):
    upper("review", run_twice, "--static", tmp_path / "review.html")
    page.goto((tmp_path / "review.html").as_uri())
    page.keyboard.press("2")
    page.fill("#comment", "Name her.")
    page.reload()
    page.keyboard.press("s")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save feedback").click()
    taken = upper("review", run_twice, "--import", download.value.path(), "--json").json
    assert (taken["votes"]["tie"], taken["comments"][0]["comment"]) == (1, "Name her.")
