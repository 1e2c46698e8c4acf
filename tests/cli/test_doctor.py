from pathlib import Path

import pytest

from tests.support.files import write_files

SKILL = {"SKILL.md": "---\nname: greet\ndescription: Greets people.\n---\nSay ahoy.\n"}
SUITE = {"evals/evals.json": '{"evals": [{"id": 1, "prompt": "Hi", "expected_output": "ahoy"}]}'}


def checks(outcome):
    return {check["name"]: check for check in outcome.json["checks"]}


def test_a_bare_machine_is_told_what_to_run(upper, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(write_files(tmp_path, {"apt-get": "#!/bin/sh\n"})))
    outcome = upper("doctor", "--json")
    found = checks(outcome)
    assert (outcome.code, outcome.json["ok"]) == (1, False)
    assert [name for name, check in found.items() if check["status"] == "missing"] == ["git", "fixer"]
    assert found["git"]["remedy"] == "sudo apt-get install git"
    assert found["codex"]["remedy"] == "npm install -g @openai/codex"


def test_a_host_agent_needs_no_fixer(upper, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OPENCODE", "1")
    fixer = checks(upper("doctor", "--json"))["fixer"]
    assert fixer["status"] == "optional" and "opencode can write the patches" in fixer["detail"]


def test_a_ready_machine_shows_no_key_and_calls_no_model(upper, model_server, tmp_path):
    outcome = upper("doctor", write_files(tmp_path / "greet", SKILL | SUITE))
    assert (outcome.code, model_server.requests) == (0, [])
    assert "from OPENAI_API_KEY" in outcome.out and "1 case in evals/evals.json" in outcome.out
    assert "sk-test" not in outcome.out


def test_a_skill_with_no_evals_is_ready_for_a_complaint(upper, model_server):
    write_files(Path.cwd(), SKILL)
    outcome = upper("doctor", "--json")
    suite = checks(outcome)["suite"]
    assert (outcome.code, suite["status"], suite["remedy"]) == (0, "optional", "upper add-evals .")


@pytest.mark.parametrize(
    ("files", "name", "command"),
    [
        (SKILL | {"evals/eval.yaml": "cases: [\n"}, "suite", "upper validate ."),
        (SUITE | {"SKILL.md": "No frontmatter"}, "skill", "upper lint ."),
        (SKILL | {".skill-up/credentials.yaml": "providers: ["}, "settings", None),
    ],
)
def test_faults_here(upper, model_server, files, name, command):
    write_files(Path.cwd(), files)
    outcome = upper("doctor", "--json")
    assert (outcome.code, checks(outcome)[name]["status"], checks(outcome)[name]["remedy"]) == (1, "missing", command)
