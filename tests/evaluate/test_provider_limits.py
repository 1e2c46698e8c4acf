"""A provider's lasting limit stops a command once, whoever meets it, and a price is asked for before the spending."""

import pytest

from tests.support.chats import script_chat
from tests.support.model_server import status
from tests.support.repairs import FIXER, edits, fixer_requests, script_fixer
from tests.support.skills import engine_calls, says, write_skill
from upper.system.events import Notice, listening

SPENT = status(400, "You have reached your specified API usage limits. You will regain access on 2031-01-01.")
PROMPT = ("--engine", "prompt", "--model", "openai/m", "--parallelism", "1", "--json")
JUDGED = {"input": {"prompt": "Greet."}, "judge": {"type": "agent_judge", "criteria": ["It greets."]}}


@pytest.fixture
def skill(tmp_path):
    return write_skill(tmp_path / "greet", cases={name: says("hello") for name in "abcd"})


def test_the_model_under_test_stops_the_run_and_finished_trials_are_kept(upper, model_server, skill):
    model_server.script("hello", SPENT)
    outcome = upper("run", skill, *PROMPT)
    assert (outcome.code, outcome.json["out_of_budget"], outcome.json["passed"]) == (1, True, 1)
    assert len(model_server.requests) == 2 and "2031-01-01" in outcome.err


def test_a_judge_stops_every_skill(upper, model_server, tmp_path):
    skills = [write_skill(tmp_path / name, cases={"a": JUDGED, "b": JUDGED}) for name in ("one", "two")]
    model_server.respond = lambda seen: status(402, "Insufficient credits")
    outcome = upper("run", *skills, "--judge-model", "openai/j", "--parallelism", "1", "--json")
    assert outcome.json["out_of_budget"] and "until you add credit" in outcome.err
    assert len(model_server.requests) == 1
    assert [engine_calls(skill) for skill in skills] == [["a"], []]


def test_the_fixer_stops_the_repair_which_goes_on_later(upper, model_server, tmp_path):
    skill = write_skill(tmp_path / "greet", body="Say hi.")
    script_fixer(model_server, SPENT)
    stopped = upper("fix", skill, *FIXER, "--json").json
    blocker = stopped["skills"][0]["blockers"][-1]
    assert (stopped["status"], len(fixer_requests(model_server))) == ("out_of_budget", 1)
    assert "2031-01-01" in blocker["detail"] and "once the limit has reset" in blocker["next_step"]
    script_fixer(model_server, edits("Say hi", "Say hello"))
    assert upper("fix", skill, *FIXER, "--json").json["status"] == "passed"


def test_the_chat_does_not_offer_to_spend_more(upper, model_server, skill):
    script_chat(model_server, SPENT)
    outcome = upper("chat", skill, "-m", "run it", "--json", *FIXER)
    assert (outcome.json["status"], outcome.json["declined"]) == ("out_of_budget", [])
    assert "2031-01-01" in outcome.err


def test_an_unknown_price_is_named_first_and_the_users_own_binds(upper, model_server, skill):
    model_server.respond = lambda seen: "hello"
    calls_before = []

    def hear(event):
        if isinstance(event, Notice) and "price of openai/m" in event.text:
            calls_before.append(len(model_server.requests))

    with listening(hear):
        assert upper("run", skill, *PROMPT, "--max-cost", "0.01").json["passed"] == 4
        priced = upper("run", skill, *PROMPT, "--max-cost", "0.01", "--price", "m=10000/10000").json
    assert calls_before == [0]
    assert (priced["out_of_budget"], priced["spent"]["runs"]) == (True, 1)
    assert "--price takes" in upper("run", skill, "--price", "cheap").err
