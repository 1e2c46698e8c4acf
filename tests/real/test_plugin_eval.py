"""upper and the real `claude plugin eval` grade the same work alike."""

import json
import subprocess

import pytest

from tests.support.model_server import call
from tests.support.plugins import (
    EVERY_GRADER_FILES,
    EXPECTED_GRADES,
    MOCKED_TOOL,
    MOCKS,
    agent_or_judge,
    grader,
    grades_of,
    write_plugin,
)
from upper.results.read import read_run

pytestmark = pytest.mark.real
JUDGE = ("--judge-model", "anthropic/claude-sonnet-4-6")


def plugin_eval(plugin, *flags):
    command = ["claude", "plugin", "eval", ".", "--trust-plugin", "--no-publish", "--runs", "1", *flags]
    done = subprocess.run(command, cwd=plugin, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=200)
    assert (plugin / "evals/results").is_dir(), done.stderr
    return read_run(plugin / "evals/results")


def test_every_grader_gives_the_same_verdict(upper, real_agents, tmp_path):
    skill = write_plugin(tmp_path / "shop", EVERY_GRADER_FILES)
    real_agents.respond = agent_or_judge
    theirs = plugin_eval(tmp_path / "shop", "--ablation", "none", "--scaffold", "--allow-tools", "Write")
    assert {check.text: check.passed for check in theirs.trials[0].checks} == EXPECTED_GRADES
    ours = upper("run", skill, *JUDGE, "--json").json
    assert grades_of(ours["results"][0]) == {**EXPECTED_GRADES, "mock-inputs": True}


def test_the_settings_of_a_case_and_the_conditions_of_a_mock_act_alike(upper, real_agents, tmp_path):
    earlier = {
        "type": "user",
        "uuid": "00000000-0000-4000-8000-000000000001",
        "parentUuid": None,
        "sessionId": "00000000-0000-4000-8000-000000000002",
        "timestamp": "2026-01-01T00:00:00Z",
        "message": {"role": "user", "content": "My word is heron."},
    }
    cases = {
        "bad-input": ("", "", "Done"),
        "history": ("", "context: {history_file: old.jsonl}", "heron"),
        "limit": ("max_turns: 2", "", "Still"),
        "model": ("model: claude-haiku-4-5", "", "haiku"),
        "system": ("append_system_prompt: Mention the otter.", "", "otter"),
        "tools": ("disallowed_tools: [Grep]", "", "no Grep"),
    }
    files = {**MOCKS, "evals/history/old.jsonl": json.dumps(earlier) + "\n"}
    for name, (settings, context, wanted) in cases.items():
        files[f"evals/{name}/prompt.md"] = grader(settings or "runs: 1", f"Case {name}.")
        files[f"evals/{name}/case.yaml"] = f'schema_version: "1.1"\nname: {name}\n{context}'
        files[f"evals/{name}/graders/says.md"] = grader("type: regex", wanted)
    skill = write_plugin(tmp_path / "shop", files)

    def respond(seen):
        if "Case limit." in seen.text:
            return ["Still looking.", call("Glob", pattern="*")]
        if "Case bad-input." in seen.text and not any(message["tool_calls"] for message in seen.messages):
            return call(MOCKED_TOOL, id="seven")
        words = [word for word in ("heron", "otter") if word in seen.text]
        return f"Done. {words} {seen.model} {'' if 'Grep' in seen.tools else 'no Grep'}"

    real_agents.respond = respond
    expected = {name: name != "bad-input" for name in cases}
    theirs = plugin_eval(tmp_path / "shop", "--ablation", "none")
    assert {trial.case_id: trial.passed for trial in theirs.trials} == expected
    ours = read_run(tmp_path / upper("run", skill, "--json").json["results"][0])
    assert {trial.case_id: trial.passed for trial in ours.trials} == expected
