import re
from pathlib import Path

import pytest

from tests.support.files import write_files
from upper.cli.app import COMMANDS, load_command

SKILL = Path(__file__).resolve().parents[2] / "skills" / "skill-upper"
BARE = {"SKILL.md": "---\nname: greet\ndescription: Greets people.\n---\nSay ahoy.\n"}


def test_it_is_healthy(upper):
    assert upper("lint", SKILL, "--json").json["findings"] == []
    assert upper("validate", SKILL, "--json").json["problems"] == []


def test_every_command_and_flag_that_it_names_exists():
    text = "\n".join(path.read_text() for path in SKILL.rglob("*.md"))
    commands = re.findall(r"`upper ([a-z][a-z-]*)([^`]*)`", text)
    assert {"diagnose", "draft", "try"} <= {name for name, _ in commands} <= set(COMMANDS)
    for name, rest in commands:
        known = {flag for parameter in load_command(name).params for flag in parameter.opts}
        assert set(re.findall(r"(?<= )--?[a-z-]+", rest)) <= known


def test_its_example_suite_is_valid(upper, tmp_path):
    blocks = re.findall(r"```(?:yaml|json)\n(.*?)```", (SKILL / "references/writing-evals.md").read_text(), re.DOTALL)
    files = dict(zip(["evals/eval.yaml", "evals/cases/total.yaml", "evals/triggers.json"], blocks, strict=True))
    found = upper("validate", write_files(tmp_path / "greet", BARE | files), "--json").json
    assert (found["cases"], found["problems"]) == (3, [])


@pytest.mark.parametrize(
    ("name", "flags", "permission"),
    [
        ("network", ["--engine", "codex"], "network_access"),
        ("state folder", ["--state-dir", "file/in"], "write access"),
    ],
)
def test_the_preflight_names_the_permission(upper, tmp_path, monkeypatch, name, flags, permission):
    monkeypatch.setenv("CODEX_SANDBOX_NETWORK_DISABLED", "1")
    Path("file").touch()
    done = upper("doctor", write_files(tmp_path / "greet", BARE), "--json", *flags)
    (check,) = (check for check in done.json["checks"] if check["name"] == name)
    assert (done.code, check["status"]) == (1, "missing")
    assert permission in check["detail"]
    assert not (tmp_path / "greet-workspace").exists()
