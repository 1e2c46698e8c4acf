from pathlib import Path

from tests.support.chats import chat_requests, script_chat
from tests.support.model_server import call
from tests.support.skills import write_skill

FLAGS = ("--fixer", "openai/m", "--engine", "prompt", "--json")
PLAN = {
    "description": "Writes haiku. Use when asked for one.",
    "body": "Write three lines.",
    "example_request": "A haiku on rain, please.",
    "example_criteria": ["It has three lines."],
}


def writer_agent_and_judge(seen):
    if "example_criteria" in str(seen.schema) + seen.text:
        return PLAN
    if "criterion-1" in seen.text:
        return {"results": [{"criterion_id": "criterion-1", "evidence": "Three.", "passed": True}]}
    return "a\nb\nc"


def test_a_chat_outside_any_skill_asks_then_writes_one_and_runs_it(upper, model_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script_chat(model_server, call("run_evals"), "How many lines?")
    asked = upper("chat", "-m", "make a skill for poems", *FLAGS)
    assert (asked.json["status"], asked.json["reply"], list(tmp_path.iterdir())) == ("blocked", "How many lines?", [])

    steps = [call("new_skill", name="haiku", request="Three lines."), call("run_evals")]
    script_chat(model_server, *steps, otherwise=writer_agent_and_judge)
    made = upper("chat", "--resume", "-m", "three", *FLAGS)
    assert (made.json["status"], made.json["steps"]) == ("passed", ["new_skill", "run_evals"])
    assert "Write three lines." in (tmp_path / "haiku/SKILL.md").read_text()
    assert "make a skill for poems" in chat_requests(model_server)[-1].text
    assert Path(made.json["conversation"]).is_relative_to(tmp_path / "haiku-workspace")


def test_a_new_skill_goes_beside_the_current_one_and_only_when_asked_for(upper, model_server, tmp_path):
    skill = write_skill(tmp_path / "greet")
    for change in (False, True):
        step = call("new_skill", name="haiku", request="Three lines.")
        script_chat(model_server, step, change=change, otherwise=writer_agent_and_judge)
        upper("chat", skill, "-m", "a haiku skill", *FLAGS)
        assert (tmp_path / "haiku/SKILL.md").exists() == change
