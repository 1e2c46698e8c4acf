"""upper's own skill in the real hosts."""

import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.files import commit_all
from tests.support.hosts import CodexShell, claude, codex, json_in
from tests.support.skills import engine_calls, says, write_skill

pytestmark = pytest.mark.real
CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("installer", ["upper", "skills"])
def test_both_hosts_list_the_skill(real_agents, upper, tmp_path, monkeypatch, installer):
    monkeypatch.chdir(tmp_path)
    if installer == "upper":
        assert upper("install", "--agent", "claude-code", "--agent", "codex").code == 0
    else:
        subprocess.run(["skills", "add", CHECKOUT, "-y", "-a", "claude-code", "codex"], check=True, timeout=300)
    real_agents.respond = lambda seen: "Hello."
    for host, listed in [(claude, "skill-upper: Tests and repairs"), (codex, "skill-upper/SKILL.md")]:
        real_agents.requests.clear()
        host(real_agents, tmp_path, "Hello")
        assert any(listed in seen.text for seen in real_agents.requests)
    assert {skill["name"] for skill in upper("installed", "--json").json["skills"]} == {"skill-upper"}


def steps_of_the_skill():
    assert "upper draft" in (yield "cat .agents/skills/skill-upper/SKILL.md")
    checks = {check["name"]: check for check in json_in((yield "upper doctor greet --json"))["checks"]}
    assert [checks[name]["status"] for name in ("network", "repository", "background")] == ["optional"] * 3
    assert "network_access" in checks["network"]["detail"]
    assert json_in((yield "upper validate greet --json"))["cases"] == 2
    assert "--detach" in json_in((yield "upper run greet --detach --json"))["error"]["message"]
    assert json_in((yield "upper run greet --json"))["failed"] == 1
    assert json_in((yield "upper diagnose greet --no-model --json"))["failures"][0]["case"] == "greets"
    draft = shlex.quote(json_in((yield "upper draft greet --json"))["path"])
    yield f"sed -i 's/hullo/hello/' {draft}/SKILL.md"
    # A small --max-runs cuts the first try short, as --max-minutes does with a slow engine.
    command = f"upper try greet --from {draft} -m 'Spell the greeting' --max-minutes 1.5 --json"
    assert json_in((yield f"{command} --max-runs 4"))["reason"] == "out_of_budget"
    done = json_in((yield command))
    assert (done["verdict"], done["after"]) == ("accepted", {"passed": 2, "total": 2})
    assert "+Say hello." in (yield "upper status greet --diff")
    assert json_in((yield "upper apply greet --json"))["applied"]


def test_a_repair_by_its_steps_finishes_in_the_codex_sandbox(real_agents, upper, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skill = write_skill(tmp_path / "greet", body="Say hullo.", cases={"greets": says("hello"), "speaks": says("Say")})
    assert upper("install", "--agent", "codex").code == 0
    commit_all(tmp_path)
    real_agents.respond = shell = CodexShell(steps_of_the_skill())

    codex(real_agents, tmp_path, "Fix my skill in ./greet, and apply the repair.")

    if shell.failure:
        raise shell.failure
    assert "Say hello." in (skill / "SKILL.md").read_text()
    assert len(engine_calls(skill)) > 4
    assert max(shell.seconds) < 120
