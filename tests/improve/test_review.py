import json
import urllib.error
import urllib.request

import pytest

import upper as library
from tests.support.chats import script_chat
from tests.support.faulty import script_models
from tests.support.files import write_files
from tests.support.model_server import call
from tests.support.repairs import FIXER, edits
from tests.support.skills import write_skill
from upper.evaluate.options import TrialOptions
from upper.improve.pairs import Judgement
from upper.improve.review.comments import open_comments
from upper.repair.author_review import AuthorReview
from upper.skill.find import find_skill


def fetch(url, body=None, **headers):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


@pytest.fixture
def served(run_twice):
    session = AuthorReview.open(find_skill(run_twice), TrialOptions())
    server = session.serve()
    yield session, server
    server.close()


def test_only_the_token_on_loopback_opens_the_page(served):
    session, server = served
    root = server.url.removesuffix(server.path)
    note = {"notes": {session.sheet.pairs[0].id: {"vote": "old"}}}
    assert server.server_address[0] == "127.0.0.1" and "Hello there." in fetch(server.url)[1]
    refused = [fetch(f"{root}/"), fetch(f"{root}/{'x' * 32}/notes", note), fetch(server.url, Host="other.test")]
    assert [status for status, _ in refused] == [403] * 3
    assert fetch(f"{server.url}notes", {"notes": {"../x": {}}})[0] == 400
    assert session.outcome().votes.old == 0


def test_the_later_note_stands_and_a_disagreement_is_named(served):
    session, server = served
    pair = session.sheet.pairs[0]
    pair.judgement = Judgement(winner="new", reason="Warmer.")
    fetch(f"{server.url}notes", {"notes": {pair.id: {"vote": "old", "comment": "Name her.", "edited": 2}}})
    fetch(f"{server.url}finish", {"notes": {pair.id: {"vote": "new", "comment": "Na", "edited": 1}}})
    outcome = session.outcome()
    assert server.finished.wait(5) and [remark.comment for remark in outcome.comments] == ["Name her."]
    assert [(found.case, found.author, found.judge) for found in outcome.disagreements] == [("ann", "old", "new")]
    (comment,) = open_comments(session.state)
    assert "Greet ann." in comment.with_context and "came from the old version" in comment.with_context
    session.close_comments()
    assert open_comments(session.state) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_skill_creators_newest_feedback_is_read(tmp_path, encoding):
    skill = write_skill(tmp_path / "greet")
    reviews = [
        {"run_id": "eval-0-with_skill", "feedback": "缺少 axis labels", "timestamp": "2026-01-01T00:00:00Z"},
        {"run_id": "eval-0-without_skill", "feedback": "Of the baseline."},
        {"run_id": "eval-1-with_skill", "feedback": ""},
    ]
    files = {
        "iteration-1/feedback.json": json.dumps({"reviews": [{"run_id": "eval-0-with_skill", "feedback": "Old."}]}),
        "iteration-2/feedback.json": json.dumps({"reviews": reviews}, ensure_ascii=False).encode(encoding),
        "iteration-2/eval-0/eval_metadata.json": '{"prompt": "Chart the sales."}',
        "iteration-2/eval-0/with_skill/outputs/chart.csv": "a,1",
    }
    state = write_files(tmp_path / "greet-workspace", files)
    assert [(it.request, it.comment) for it in library.review(skill).comments] == [
        ("Chart the sales.", "缺少 axis labels")
    ]
    assert "a,1" in open_comments(state)[0].with_context


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "not valid JSON"), ("[]", "neither"), (json.dumps({"notes": {"0" * 20: {}}}), "another skill")],
)
def test_a_wrong_file_of_feedback_is_named(upper, tmp_path, text, message):
    skill = write_skill(tmp_path / "greet")
    (tmp_path / "notes.json").write_text(text)
    refused = upper("review", skill, "--import", tmp_path / "notes.json")
    assert refused.code == 2 and message in refused.err and "notes.json" in refused.err


def test_with_no_result_it_says_how_to_get_one(upper, tmp_path):
    assert "`upper run`" in upper("review", write_skill(tmp_path / "greet")).err


def test_a_single_chat_request_writes_the_page(upper, run_twice, model_server):
    script_chat(model_server, call("open_review"))
    assert upper("chat", run_twice, "-m", "let me compare them", "--fixer", "openai/m").code == 0
    assert "Hello there." in (run_twice.parent / "greet-workspace/review.html").read_text()


def test_a_comment_ends_in_a_committed_case_and_a_repair(upper, run_twice, served, model_server):
    session, server = served
    fetch(f"{server.url}notes", {"notes": {session.sheet.pairs[0].id: {"comment": "it must say ahoy"}}})
    case = {"id": "crew", "messages": ["Greet the crew."], "must_contain": ["ahoy"]}
    basis = {"kind": "user", "quote": "it must say ahoy"}
    submits = call("submit_case", summary="Wrong greeting", cause="No rule.", basis=basis, case=case)
    script_models(model_server, [submits], [edits("Hello there.", "Hello and ahoy.")])
    outcome = upper("fix", run_twice, *FIXER, "--json").json["skills"][0]
    assert [(found["source"], found["state"]) for found in outcome["findings"]] == [("review", "fixed")]
    assert "Greet ann." in model_server.requests[0].text
    diff = upper("status", run_twice, "--diff", "--json").json["diff"]
    assert "evals/cases/crew.yaml" in diff and "+Hello and ahoy." in diff
    assert session.outcome().comments == []


def test_with_no_model_a_comment_stays_open(upper, run_twice, served):
    session, server = served
    fetch(f"{server.url}notes", {"notes": {session.sheet.pairs[0].id: {"comment": "it must say ahoy"}}})
    outcome = upper("fix", run_twice, "--json").json["skills"][0]
    assert "1 review comment could not be worked on" in outcome["notes"][0] and session.outcome().comments
