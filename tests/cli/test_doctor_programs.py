"""`doctor` looks for the programs that the skill runs."""

import shutil

import pytest

from tests.support.files import write_files
from tests.support.skills import write_skill

RUNS_SCRIPT = "```bash\nuv run scripts/make.py in.csv\n```"


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only folder on PATH, with Git in it."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path / "bin"


@pytest.mark.parametrize(
    ("body", "files", "status"),
    [
        (RUNS_SCRIPT, {}, "missing"),
        ("Run `uv run scripts/make.py`.", {}, "missing"),
        ("Versions: !`uv --version`", {}, "missing"),
        ("Run the script.", {"scripts/make.py": "#!/usr/bin/env -S uv run --script\n"}, "missing"),
        ("Run it.", {"manifest.json": '{"dependencies": {"system": ["uv"]}}'}, "missing"),
        (RUNS_SCRIPT, {"requirements.txt": "uv==0.9\n"}, "optional"),
        ("Some prefer `uv add pandas`.", {}, "optional"),
        ("Mind the uv index.\n\n```python\nuv = 3\n```", {}, None),
    ],
)
def test_a_missing_program_is_named(body, files, status, upper, tmp_path, programs):
    skill = write_skill(tmp_path / "greet", body=body, files={"scripts/make.py": "", **files})
    checks = {check["name"]: check["status"] for check in upper("doctor", skill, "--json").json["checks"]}
    assert checks.get("program uv") == status


def test_an_installed_program_is_found(upper, tmp_path, programs):
    write_files(programs, {"uv": "#!/bin/sh\n"})
    skill = write_skill(tmp_path / "greet", body=RUNS_SCRIPT, files={"scripts/make.py": ""})
    checks = {check["name"]: check["status"] for check in upper("doctor", skill, "--json").json["checks"]}
    assert checks["program uv"] == "ok"
