"""Free checks see the real text, and nothing else does."""

import pytest

from tests.support.model_server import call
from tests.support.skills import says
from upper.system.secrets import redact

CANARY = 'canary-"0123456'
SUITE = {"environment": {"type": "none", "env": {"API_TOKEN": CANARY}}}
LEAKS = "reply = 'It is ' + os.environ['API_TOKEN']"
BUILTIN = {"engines": ["builtin"], "model": "openai/m"}
JUDGE = {"type": "agent_judge", "model": "openai/judge", "criteria": ["Is polite"]}
GRADES = {"results": [{"criterion_id": "criterion-1", "passed": True, "evidence": "Yes."}]}


def holds(trial, text):
    return text in trial.model_dump_json() or any(text.encode() in data for data in trial.files.values())


@pytest.mark.parametrize(
    "case",
    [
        {"expect": {"must_not_contain": [CANARY]}},
        {"judge": {"type": "rule_based", "failure": [{"output_matches": {"any": ["canary-.0"]}}]}},
        {"input": {"turns": [{"content": "Go.", "post_condition": {"must_not_contain": [CANARY]}}]}},
    ],
)
def test_a_leak_fails_and_is_stored_nowhere(trial_of, case):
    trial = trial_of(case, suite=SUITE, agent=LEAKS, custom={"conversation_mode": "stateful"})
    assert trial.status == "FAIL" and "It is [redacted]" in trial.failed_checks[0].evidence
    assert not holds(trial, "0123456")


def test_an_agent_that_keeps_the_secret_passes(trial_of):
    assert trial_of({"expect": {"must_not_contain": [CANARY]}}, suite=SUITE).status == "PASS"


def test_a_custom_engines_variable_is_checked_as_it_is_and_masked_in_that_trial_alone(trial_of, model_server):
    model_server.script(GRADES)
    custom = {"env": {"STAGE": "production", "TASK": "${prompt}"}}
    agent = "reply = 'In production'; open('stage.txt', 'w').write(reply)"
    trial = trial_of(says("production", prompt="Deploy the shop.", judge=JUDGE), custom=custom, agent=agent)
    asked = model_server.requests[0].text
    assert trial.status == "PASS" and not holds(trial, "production")
    assert "production" not in asked and "Deploy the shop." in asked
    assert redact("production") == "production"


def test_a_judge_script_gets_the_masked_reply(trial_of):
    script = '#!/bin/sh\ntest "$EVAL_FINAL_MESSAGE" = "It is [redacted]" && ! grep 0123456 "$EVAL_TRANSCRIPT_PATH"\n'
    case = {"judge": {"type": "script", "script_path": "evals/j.sh"}}
    assert trial_of(case, files={"evals/j.sh": script}, suite=SUITE, agent=LEAKS).status == "PASS"


def test_a_captured_piece_of_a_secret_reaches_the_next_turn_and_no_result(trial_of, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok_9876543210")
    turns = [{"content": "Log in.", "capture": [{"variable": "t", "pattern": r"tok_(\d+)"}]}, {"content": "{{t}}"}]
    agent = "reply = 'welcome' if prompt == '9876543210' else os.environ['SHOP_TOKEN']"
    trial = trial_of(says("welcome", input={"turns": turns}), custom={"conversation_mode": "stateful"}, agent=agent)
    assert trial.status == "PASS" and not holds(trial, "9876543210")


def test_builtin_can_leak_a_stand_in_but_no_key_that_the_suite_repeats(trial_of, model_server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", key := "the-users-own-key")
    suite = {"environment": {"type": "none", "env": {"API_TOKEN": CANARY, "COPIED_TOKEN": key}}}
    shell = call("Bash", command=f'echo "$API_TOKEN/${{COPIED_TOKEN:+set}}/"; echo {key[:4]}""{key[4:]}')
    model_server.script(shell, lambda seen: seen.messages[-1]["content"])
    trial = trial_of({"expect": {"must_not_contain": [CANARY]}}, suite=suite, options=BUILTIN)
    assert model_server.requests[1].messages[-1]["content"] == f"{CANARY}//\n[redacted]"
    assert trial.status == "FAIL" and not holds(trial, "0123456")


def test_a_verification_script_that_prints_a_secret_is_caught(trial_of):
    script = "import json, os; print(json.dumps({'status': 'passed', 'token': os.environ['API_TOKEN']}))"
    case = {"input": {"prompt": "{}"}, "expect": {"must_not_contain": ["canary-"]}}
    trial = trial_of(case, files={"scripts/verify.py": script}, suite={**SUITE, "engine": {"name": "verify"}})
    assert trial.status == "FAIL" and not holds(trial, "0123456")
