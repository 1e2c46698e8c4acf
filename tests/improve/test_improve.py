import pytest

from tests.support.chats import script_chat
from tests.support.faulty import code_of, write_faulty_skill
from tests.support.model_server import call, status
from tests.support.repairs import FIXER, edits, fixer_requests, script_fixer, try_edit
from tests.support.skills import engine_calls, says, write_skill
from upper.evaluate.options import TrialOptions
from upper.improve.review.feedback import FeedbackStore, Note
from upper.repair.author_review import AuthorReview
from upper.skill.find import find_skill

WARMER = ("Say hello.", "Say hello, warmly.")


@pytest.fixture
def skill(tmp_path):
    return write_skill(tmp_path / "greet", agent="reply = f'{body} ({prompt})'")


def writer_and_judge(merit=lambda answer: "warmly" in answer):
    def respond(seen):
        if "Two versions of this skill" in seen.text:
            return {"requests": [{"message": f"Greet guest {number}."} for number in range(20)]}
        if "Which answer is better?" in seen.text:
            first, second = seen.text.split("## Answer A")[1].split("## Answer B")
            return {"reason": "Warmth.", "better": "A" if merit(first) >= merit(second) else "B"}
        return status(400)

    return respond


def vote(skill, winner, count):
    session = AuthorReview.open(find_skill(skill), TrialOptions())
    FeedbackStore(session.state).add({pair.id: Note(vote=winner) for pair in session.sheet.pairs[:count]})
    return session


def test_a_passing_skill_is_improved_on_requests_that_the_fixer_never_saw(upper, skill, model_server):
    script_fixer(model_server, edits("Say hello.", "Say hello!"), edits(*WARMER), otherwise=writer_and_judge())
    done = upper("fix", skill, *FIXER, "--improve", "--wish", "more warmth", "--json")
    tied, kept = done.json["skills"][0]["attempts"]
    assert (done.code, tied["reason"], tied["judged"]["ties"]) == (0, "no_gain", 10)
    assert (kept["verdict"], kept["reason"], kept["judged"]["wins"]) == ("accepted", "judged_better", 10)
    assert all("guest" not in seen.text and "more warmth" in seen.text for seen in fixer_requests(model_server))
    assert sum(case.startswith("fresh-") for case in engine_calls(skill)) == 30

    again = upper("fix", skill, *FIXER, "--improve", "--wish", "more warmth", "--json").json["skills"][0]
    assert len(again["attempts"]) == 2


def test_padding_is_refused_even_by_a_judge_that_likes_length(upper, skill, model_server):
    model_server.respond = writer_and_judge(len)
    padded = try_edit(upper, skill, "Say hello.", "Say hello. " + "This matters a lot. " * 5, *FIXER, "--improve").json
    assert (padded["verdict"], padded["reason"], padded["judged"]["wins"]) == ("rejected", "no_gain", 0)


def test_a_patch_that_is_judged_better_may_harm_no_check(upper, skill, model_server):
    model_server.respond = writer_and_judge()
    harmful = try_edit(upper, skill, "Say hello.", "Say hi warmly.", *FIXER, "--improve").json
    assert (harmful["reason"], harmful["cases"], harmful["judged"]["wins"]) == ("regression", ["greets"], 10)


def test_the_authors_votes_overrule_the_judge_both_ways(upper, skill, model_server):
    model_server.respond = writer_and_judge(lambda answer: 0)
    assert try_edit(upper, skill, *WARMER, *FIXER, "--improve").json["verdict"] == "rejected"
    assert len(vote(skill, "new", 8).outcome().disagreements) == 8
    (kept,) = upper("fix", skill, *FIXER, "--json").json["skills"][0]["attempts"]
    assert (kept["verdict"], kept["judged"]["wins"], kept["judged"]["by_author"]) == ("accepted", 8, 8)

    vote(skill, "old", 6)
    outcome = upper("fix", skill, *FIXER, "--json").json["skills"][0]
    assert outcome["attempts"][0]["undone"] and "by 6 to 2" in " ".join(outcome["notes"])
    assert "warmly" not in upper("status", skill, "--diff", "--json").json["diff"]


def test_votes_against_an_ordinary_repair_hold_it_back(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", body="Say hullo.", cases={"a": says("hello")})
    assert try_edit(upper, skill, "hullo", "hello").json["verdict"] == "accepted"
    (pair,) = vote(skill, "old", 1).sheet.pairs
    assert (pair.old.reply, pair.new.reply) == ("Say hullo.", "Say hello.")
    outcome = upper("fix", skill, *FIXER, "--json").json["skills"][0]
    assert outcome["status"] == "blocked" and "You preferred" in outcome["blockers"][0]["detail"]


def test_the_chat_passes_a_wish_on(upper, skill, model_server):
    step = call("fix", improve=True, wish="more warmth")
    script_chat(model_server, step, fixer=[edits(*WARMER)], otherwise=writer_and_judge())
    assert upper("chat", skill, *FIXER, "-m", "make it warmer", "--json").json["status"] == "passed"
    assert "warmly" in upper("status", skill, "--diff", "--json").json["diff"]


def test_a_wish_needs_improve(upper, skill):
    assert "--wish goes with --improve" in upper("fix", skill, "--wish", "warmth").err


@pytest.mark.parametrize("flag", ["--improve", "--cover", "--shrink"])
def test_a_skill_with_only_script_tests_is_told_to_get_cases(upper, tmp_path, model_server, flag):
    test = "# upper: generated: true\n" + code_of("pass")
    skill = write_faulty_skill(tmp_path / "invoice", {"tests/test_total.py": test})
    outcome = upper("fix", skill, *FIXER, flag, "--json").json["skills"][0]
    (blocker,) = outcome["blockers"]
    assert outcome["status"] == "blocked" and f"{flag} needs eval cases" in blocker["detail"]
    assert "upper add-evals" in blocker["next_step"] and flag in blocker["next_step"]
