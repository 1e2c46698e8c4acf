"""The examples as they are written, and a whole repair, on the real Claude Code."""

import shutil
from pathlib import Path

import pytest

from tests.support.example_models import drive_agent, grades, summary
from tests.support.files import commit_all, git
from tests.support.model_server import call
from tests.support.skills import says, write_skill

pytestmark = pytest.mark.real
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_confirm_before_delete(real_agents, upper, tmp_path):
    real_agents.respond = drive_agent(asks_first=True)
    outcome = upper("run", shutil.copytree(EXAMPLES / "confirm-before-delete", tmp_path / "skill"), "--json")
    assert (outcome.code, outcome.json["passed"]) == (0, 2)


def test_three_layers_with_a_judge_that_loads_its_skill(real_agents, upper, tmp_path):
    write = call("Bash", command=f"cat > summary.md <<'END'\n{summary()}END")
    real_agents.script(write, "I wrote summary.md.", call("Skill", skill="summary-review"), grades(True, True))

    outcome = upper("run", shutil.copytree(EXAMPLES / "three-layer", tmp_path / "skill"), "--json")

    assert (outcome.code, outcome.json["passed"]) == (0, 1)
    assert "summary-review" not in real_agents.requests[1].text
    assert "A symptom is not a cause" in real_agents.requests[-1].text


def obedient_model(seen):
    """Loads the skill, then does what its text says."""
    if "Base directory for this skill" not in seen.text:
        return call("Skill", skill="greet")
    return "Ahoy there!" if "like a sailor" in seen.text else "Hello!"


def action(name, **arguments):
    return call("StructuredOutput", tool_calls=[{"name": name, "arguments": arguments}], message="")


def test_a_whole_fix_with_claude_code_as_engine_and_fixer(real_agents, upper, tmp_path):
    cases = {
        "greets": says("Ahoy", prompt="Greet me."),
        "polite": {"input": {"prompt": "Greet my aunt."}, "expect": {"must_not_contain": ["Go away"]}},
    }
    engine = {"name": "claude_code", "model": {"provider": "anthropic", "name": "claude-sonnet-4-6"}}
    skill = write_skill(tmp_path / "greet", body="Greet the user.", cases=cases, suite={"engine": engine})
    commit_all(tmp_path)
    steps = [
        action("read_file", path="SKILL.md", first_line=None),
        action("edit_file", path="SKILL.md", old="Greet the user.", new="Greet the user like a sailor.", every=None),
        action("propose_patch", cause="instructions", summary="Say how to greet", evidence="It named no style."),
    ]
    real_agents.respond = lambda seen: steps.pop(0) if "StructuredOutput" in seen.tools else obedient_model(seen)

    outcome = upper("fix", skill, "--fixer", "claude-cli", "--json")

    (repair,) = outcome.json["skills"]
    assert (outcome.code, repair["status"], steps) == (0, "passed", [])
    assert (repair["before"]["passed"], repair["after"]["passed"]) == (1, 2)
    assert "like a sailor" in git(tmp_path, "show", f"{repair['branch']}:greet/SKILL.md")
    assert "like a sailor" not in (skill / "SKILL.md").read_text()
    assert outcome.json["spent"]["cost_usd"] > 0
