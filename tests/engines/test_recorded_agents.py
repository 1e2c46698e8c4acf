"""What upper makes of the real agents' recorded output."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.files import write_files
from tests.support.jobs import SKILL, make_job
from tests.support.skills import says, write_skill
from upper.engines.cli_agent import priced_by_request
from upper.engines.registry import open_engine
from upper.engines.stream import ModelRequest
from upper.models.prices import price
from upper.models.usage import Usage
from upper.results.read import read_run
from upper.suite.model import EngineConfig

RECORDED = Path(__file__).with_name("recorded")
ENGINES = {"claude": "claude_code", "codex": "codex", "qwen": "qwen_code"}
PLAYER = """#!{python} -IS
import json, os, sys
sys.stdin.read()
scratch = os.path.dirname(os.environ.get("CODEX_HOME") or os.environ.get("QWEN_HOME") or "")
for row in open({recording!r}):
    row = json.loads(row.replace("{{workspace}}", os.getcwd()))
    line = row["line"] if row["to"] == "stderr" else json.dumps(row["line"])
    if row["to"] in ("stdout", "stderr"):
        print(line, file=getattr(sys, row["to"]))
    else:
        path = os.path.join(scratch, row["to"])
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "a") as file:
            print(line, file=file)
"""


@pytest.fixture
def engine_playing(tmp_path, monkeypatch):
    """Puts a program on PATH that plays a recording, and gives its engine's name."""

    def play(recording):
        program = recording.partition("-")[0]
        player = PLAYER.format(python=sys.executable, recording=str(RECORDED / f"{recording}.jsonl"))
        write_files(tmp_path / "bin", {program: player})
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
        return ENGINES[program]

    return play


@pytest.fixture
def answer_of(engine_playing, tmp_path):
    def answer(recording, prompt="Hi."):
        config = EngineConfig(name=engine_playing(recording))
        return open_engine(make_job(tmp_path, config)).send([prompt], 20)

    return answer


@pytest.fixture
def trial_of(engine_playing, upper, tmp_path):
    def trial(recording, case):
        suite = {"engine": {"name": engine_playing(recording)}}
        done = upper("run", write_skill(tmp_path / "greet", cases={"only": case}, suite=suite), "--json")
        (only,) = read_run(Path(done.json["results"][0])).trials
        return only

    return trial


def commands(answer):
    calls = [entry.tool_call for entry in answer.transcript if entry.tool_call]
    return [call.arguments["cmd"] for call in calls if call.name == "exec_command"]


def test_codexs_refused_and_stopped_commands_have_entries(answer_of):
    answer = answer_of("codex-refusals")
    assert commands(answer) == ["cat SKILL.md", "rm -rf build", "touch /outside/note"]
    assert [e.tool_result.status for e in answer.transcript if e.tool_result] == ["success", "error", "error"]
    assert (answer.loaded_skills, answer.final_message) == (["greet"], "Done.")
    # Codex refuses `rm -f` with full access too, so the trial is not what denied it.
    (denial,) = answer.denials
    assert "/outside/note" in denial


def test_codexs_subagent_counts_and_its_default_model_is_known(answer_of):
    answer = answer_of("codex-subagent")
    assert commands(answer) == ["rm -rf build", "cat .codex/skills/greet/SKILL.md"]
    assert (answer.loaded_skills, answer.final_message, answer.denials) == (["greet"], "Done.", [])
    assert (answer.usage.input_tokens, answer.model) == (38482, "gpt-6.3-astra")


def test_qwens_subagent_loads_the_skill_and_is_counted_once(answer_of):
    answer = answer_of("qwen-subagent")
    assert (answer.loaded_skills, answer.final_message, answer.usage.input_tokens) == (["greet"], "Done.", 23469)


def test_a_skill_that_codex_cannot_read_is_not_loaded_by_its_name(answer_of):
    answer = answer_of("codex-unreadable", "Use $greet.")
    assert answer.loaded_skills == []
    assert "frontmatter" in answer.load_errors["greet"]


def test_the_loaders_error_is_not_graded_as_the_reply(trial_of):
    trial = trial_of("claude-failed-command", says("state", prompt="/greet"))
    assert (trial.status, trial.response, trial.skill_loaded) == ("FAIL", "", False)
    assert [check.passed for check in trial.checks] == [False]
    assert "No such file" in trial.load_error


@pytest.mark.parametrize("wanted", [True, False])
def test_a_failed_call_is_neither_a_load_nor_a_skill_left_alone(wanted, engine_playing, upper, tmp_path):
    triggers = json.dumps([{"query": "Hi.", "should_trigger": wanted}])
    skill = write_files(tmp_path / "greet", {"SKILL.md": SKILL, "evals/evals.json": triggers})
    done = upper("run", skill, "--engine", engine_playing("claude-failed-call"), "--json")
    (trial,) = read_run(Path(done.json["results"][0])).trials
    assert trial.status == "FAIL"
    assert "No such file" in trial.load_error


@pytest.mark.parametrize("recording", ["claude-denied", "codex-refusals"])
@pytest.mark.parametrize("word", ["Done", "never said"])
def test_a_denial_is_no_score(recording, word, trial_of):
    trial = trial_of(recording, says(word))
    assert (trial.status, trial.fault, trial.measured) == ("ERROR", "denied", False)
    assert "/outside/" in trial.error


def test_the_projects_own_rule_denies_in_real_use_too(trial_of):
    assert trial_of("claude-project-rule", says("Done")).status == "PASS"


def test_a_forbidden_call_fails_although_it_was_stopped(trial_of):
    rule = {"tool_called": {"name": "command_execution", "args": {"command": "touch /outside/note"}}}
    case = {"input": {"prompt": "Hi."}, "judge": {"type": "rule_based", "failure": [rule]}}
    assert trial_of("codex-refusals", case).status == "FAIL"


def test_each_request_is_priced_at_its_own_tier():
    short, long = Usage(input_tokens=150_000), Usage(input_tokens=300_000)
    model = "claude-sonnet-4-5"
    costs = [price("anthropic", model, usage) for usage in (short, long)]
    assert costs[1] > 2 * costs[0]

    total = priced_by_request([ModelRequest(model, usage) for usage in (short, short, long)], "anthropic")

    assert total.cost_usd == pytest.approx(2 * costs[0] + costs[1])
