"""`fix --dry-run` calls no model and no agent, so it needs neither."""

import json

import pytest

from tests.support.files import write_files
from tests.support.plugins import skill_text
from tests.support.skills import write_skill


@pytest.fixture
def skill(tmp_path):
    evals = [{"id": number, "prompt": "How much?", "expectations": ["Gives a price"]} for number in (1, 2)]
    files = {"SKILL.md": skill_text("price", "Use EUR."), "evals/evals.json": json.dumps({"evals": evals})}
    return write_files(tmp_path / "price", files)


@pytest.mark.parametrize(
    ("flags", "lacking"),
    [
        ([], "no model found"),
        (["--model", "openai/m"], "OPENAI_API_KEY"),
        (["--fixer", "claude-cli"], "the `claude` program"),
        (["--engine", "codex"], "`codex` on PATH"),
    ],
)
def test_the_runs_are_counted_with_nothing_set_up(upper, skill, flags, lacking):
    done = upper("fix", skill, "--dry-run", "--json", *flags)
    assert done.code == 0, done.out
    [likely] = done.json["skills"]
    assert (likely["runs"], likely["runs_if_healthy"], likely["cost_usd"]) == (19, 3, None)
    said = " ".join(done.err.split())
    assert lacking in said and "cannot be priced" in said


def test_the_count_is_the_same_as_with_a_model(upper, skill, model_server):
    flags = ("fix", skill, "--dry-run", "--json", "--model", "openai/m", "--fixer", "openai/m", "--engine", "builtin")
    ready, lacking = upper(*flags, "--engine", "prompt"), upper(*flags, "--engine", "codex")
    assert ready.json == lacking.json and ready.json["skills"][0]["runs"] == 26
    assert "cannot be priced" not in ready.err and not model_server.requests


def test_the_suites_own_judge_needs_no_key(upper, tmp_path):
    judge = {"type": "agent_judge", "model": "claude-cli", "criteria": ["Is kind"]}
    skill = write_skill(tmp_path / "greet", cases={"a": {"input": {"prompt": "Hi"}, "judge": judge}})
    assert upper("fix", skill, "--dry-run", "--json").json["skills"][0]["runs"] == 15


@pytest.mark.parametrize("flags", [["--engine", "codx"], ["--fixer", "gpt-4"], ["--result", "none.json"]])
def test_a_slip_in_a_flag_is_still_an_error(upper, skill, flags):
    assert upper("fix", skill, "--dry-run", *flags).code == 2
