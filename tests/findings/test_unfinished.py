"""A search that stops early gives no verdict, and loses nothing."""

import pytest

from tests.findings.test_repair import AUDIT, FINDS_TWO, PROBLEM, fix, states
from tests.findings.test_true_verdicts import NO_AHOY
from tests.support import faulty
from tests.support.model_server import call, cut_off, status
from tests.support.repairs import FIXER, replace_in
from tests.support.skills import write_skill

pytestmark = pytest.mark.real  # Slow: each test runs whole repairs.

NO_PATCH = ("--max-attempts", 0)
LOOKS = call("read_file", path="SKILL.md")


def doubts(summary):
    return call("finish", questions=[{"summary": summary, "detail": "d", "file": "SKILL.md", "harm": "low"}])


@pytest.mark.parametrize(
    ("flags", "reply", "calls"),
    [(AUDIT, cut_off("Let me th"), 3), (AUDIT, call("submit_test", path="x"), 3), (AUDIT, LOOKS, 27), (PROBLEM, "", 3)],
)
def test_a_model_that_never_finishes_blocks_the_repair(upper, skill, model_server, flags, reply, calls):
    model_server.respond = lambda seen: reply
    outcome = fix(upper, skill, *flags)
    assert (outcome["status"], outcome["findings"], outcome["notes"]) == ("blocked", [], [])
    assert len(model_server.requests) == calls


def test_add_evals_asks_again_and_does_not_take_prose_for_a_clean_audit(upper, skill, model_server):
    faulty.script_models(model_server, ["A bug!"] * 4 + [call("finish")])
    assert upper("add-evals", skill, *AUDIT, *FIXER).code == 2
    assert upper("add-evals", skill, *AUDIT, *FIXER).code == 0


def test_a_broken_submission_beside_finish_does_not_end_the_audit(upper, skill, model_server):
    faulty.script_models(model_server, [[faulty.empty_test(), call("finish")], doubts("Is it right?")])
    assert states(fix(upper, skill, *AUDIT)) == ["question"]


def test_a_budget_of_one_call_at_a_time_ends_an_audit(upper, skill, model_server):
    faulty.script_models(model_server, [FINDS_TWO[0], call("finish")])
    flags = (*AUDIT, *NO_PATCH, "--price", "1000/1000", "--max-cost", 0.001)
    assert [states(fix(upper, skill, *flags)) for _ in range(3)] == [[], [], ["reproduced"]]
    _, resumed, _ = model_server.requests
    assert "Kept." in resumed.text


def test_kept_tests_outlast_a_conversation_that_grew_too_long(upper, skill, model_server):
    too_long = status(400, "maximum context length exceeded")
    faulty.script_models(model_server, [FINDS_TWO[:2], too_long, call("finish")], verdicts=["debatable"])
    assert states(fix(upper, skill, *AUDIT)) == []
    replace_in(skill / "scripts/total.py", *faulty.EMPTY_FIX)
    (finding,) = fix(upper, skill, *AUDIT)["findings"]
    assert (finding["summary"], finding["state"]) == ("The separator goes wrong", "question")
    (briefing,) = [message for message in model_server.requests[2].messages if message["role"] != "system"]
    assert "tests/test_separator.py" in briefing["content"]


def test_an_audit_is_paid_for_once_for_each_state_of_the_skill(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet")
    faulty.script_models(model_server, [doubts("Old doubt"), call("finish")])
    assert states(fix(upper, skill, *AUDIT, "--max-runs", 0)) == ["question"]
    replace_in(skill / "SKILL.md", "Say hello.", "Say hello twice.")
    for _ in range(2):
        outcome = fix(upper, skill, *AUDIT, "--max-runs", 0)
        assert (outcome["findings"], len(model_server.requests)) == ([], 2)
        assert "The audit found nothing." in outcome["notes"]


def test_an_engine_that_is_down_says_nothing_about_a_complaint(upper, tmp_path, model_server):
    down = tmp_path / "down"
    down.touch()
    skill = write_skill(tmp_path / "greet", agent=f"if os.path.exists({str(down)!r}): sys.exit('no route')")
    faulty.script_models(model_server, [NO_AHOY, NO_AHOY])
    flags = ("--problem", "it must say ahoy", *NO_PATCH)
    outcome = fix(upper, skill, *flags)
    (blocker,) = outcome["blockers"]
    assert (outcome["status"], outcome["findings"], blocker["cause"]) == ("blocked", [], "environment")
    assert "no route" in blocker["detail"]
    assert "--problem" in blocker["next_step"]
    down.unlink()
    assert states(fix(upper, skill, *flags)) == ["reproduced"]


def test_a_full_audit_says_that_there_may_be_more(upper, skill, model_server, monkeypatch):
    monkeypatch.setattr("upper.findings.audit.MOST_FINDINGS", 1)
    faulty.script_models(model_server, [FINDS_TWO[0], call("finish")])
    assert "another may find more" in " ".join(upper("add-evals", skill, *AUDIT, *FIXER).out.split())


def test_a_model_is_told_when_it_gets_only_part_of_a_file(upper, skill, model_server, monkeypatch):
    monkeypatch.setattr("upper.findings.audit.AUDIT_CHARACTERS", 30)
    faulty.script_models(model_server, [call("finish")])
    upper("add-evals", skill, *AUDIT, *FIXER)
    assert "only its start and end are shown" in model_server.requests[0].text
