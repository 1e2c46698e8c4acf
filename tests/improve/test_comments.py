"""What becomes of review comments in a repair."""

import pytest

from tests.support import faulty
from tests.support.files import write_files
from tests.support.model_server import call
from tests.support.repairs import FIXER, edits
from tests.support.skills import says, write_skill
from upper.evaluate.options import TrialOptions
from upper.improve.review.comments import open_comments
from upper.improve.review.feedback import FeedbackStore, Note
from upper.repair.author_review import AuthorReview
from upper.skill.find import find_skill

AHOY = edits("Say hello.", "Say hello and ahoy.")
GIVE_UP = call("report_blocker", cause="unknown", cases=[], evidence="Two ways.", next_step="Choose.")


@pytest.fixture
def skill(tmp_path):
    return write_skill(tmp_path / "greet", cases={name: says("hello", prompt=f"Greet {name}.") for name in "ab"})


def review_of(upper, skill):
    upper("run", skill)
    return AuthorReview.open(find_skill(skill), TrialOptions())


def comment(review, number, words):
    store, pair = FeedbackStore(review.state), review.sheet.pairs[number]
    store.keep_pair(pair)
    store.add({pair.id: Note(comment=words)})


def still_open(review):
    return [item.words for item in open_comments(review.state)]


def crew_case(word):
    case = {"id": "crew", "messages": ["Greet the crew."], "must_contain": [word]}
    basis = {"kind": "user", "quote": f"it must say {word}"}
    return call("submit_case", summary=f"No {word}", cause="No rule.", basis=basis, case=case)


def findings_of_fix(upper, skill, *flags):
    return upper("fix", skill, *flags, *FIXER, "--json").json["skills"][0]["findings"]


def test_two_comments_whose_cases_get_one_id_keep_a_case_each(upper, skill, model_server):
    review = review_of(upper, skill)
    comment(review, 0, "it must say ahoy")
    comment(review, 1, "it must say farewell")
    faulty.script_models(model_server, [crew_case("ahoy"), crew_case("farewell")], [AHOY, *[GIVE_UP] * 3])

    findings = findings_of_fix(upper, skill)

    assert [(found["case"], found["state"]) for found in findings] == [("crew", "fixed"), ("crew-2", "reproduced")]
    assert "farewell" in upper("status", skill, "--diff", "--json").json["diff"]
    assert still_open(review) == ["it must say farewell"]


def test_a_comment_cannot_take_the_test_path_of_a_problem(upper, tmp_path, model_server):
    skill = faulty.write_faulty_skill(tmp_path / "invoice")
    write_skill(skill, cases={"rule": says("separator")}, files={"SKILL.md": (skill / "SKILL.md").read_bytes()})
    write_files(tmp_path, {"march.csv": faulty.MARCH})
    comment(review_of(upper, skill), 0, "an empty invoice crashes")
    basis = ("user", "an empty invoice crashes")
    finder = [faulty.separator_test(), faulty.submits("separator", faulty.EMPTY_BODY, basis), faulty.empty_test(basis)]
    faulty.script_models(model_server, finder, [edits(*faulty.SEPARATOR_FIX, "scripts/total.py", "script"), GIVE_UP])

    findings = findings_of_fix(upper, skill, "--problem", faulty.COMPLAINT, "--file", tmp_path / "march.csv")

    states = {found["test"]: found["state"] for found in findings}
    assert states == {"tests/test_separator.py": "fixed", "tests/test_empty.py": "reproduced"}
    assert "none.csv" in upper("status", skill, "--diff", "--json").json["diff"]


def test_discard_reopens_only_the_comments_that_its_repair_closed(upper, skill, model_server):
    review = review_of(upper, skill)
    comment(review, 0, "mended by hand")
    review.close_comments()
    comment(review, 1, "it must say ahoy")
    faulty.script_models(model_server, [crew_case("ahoy")], [AHOY])
    findings_of_fix(upper, skill)
    assert still_open(review) == []

    done = upper("discard", skill)

    assert "Reopened 1 review comment" in done.out + done.err
    assert still_open(review) == ["it must say ahoy"]


def test_damaged_review_notes_do_not_stop_a_discard(upper, skill, model_server):
    review = review_of(upper, skill)
    comment(review, 0, "it must say ahoy")
    faulty.script_models(model_server, [crew_case("ahoy")], [AHOY])
    findings_of_fix(upper, skill)
    FeedbackStore(review.state).file.write_text("{")

    done = upper("discard", skill, "--json")

    assert done.json["discarded"] and "No review comment was reopened" in done.err
