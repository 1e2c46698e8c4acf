import json
import shutil
from pathlib import Path

import pytest

from tests.support.files import write_files
from upper.skill.snapshot import Snapshot


def skill_md(version="1.0.0", name="greet"):
    return f"---\nname: {name}\ndescription: Greets.\nmetadata:\n  version: {version}\n---\nSay hello.\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def source(tmp_path):
    return write_files(tmp_path / "greet", {"SKILL.md": skill_md(), "old.sh": "#!/bin/sh\n", "evals/answers": "x"})


@pytest.fixture
def install(upper, project):
    def run(*arguments):
        done = upper("install", *arguments, "--agent", "claude-code", "--json")
        return done.code, done.json["installations"][0]["status"]

    return run


@pytest.mark.parametrize(
    ("agent", "local", "everywhere"),
    [
        ("claude_code", ".claude", ".claude"),
        ("codex", ".agents", ".agents"),
        ("qwen-code", ".qwen", ".qwen"),
        ("opencode", ".opencode", ".config/opencode"),
        ("qoder", ".qoder", ".qoder"),
    ],
)
def test_our_skill_goes_where_the_agent_looks(upper, project, agent, local, everywhere):
    assert upper("install", "--agent", agent).code == upper("install", "--agent", agent, "--global").code == 0
    listed = {skill["scope"]: skill["path"] for skill in upper("installed", "--json").json["skills"]}
    assert listed == {
        "project": str(project / local / "skills" / "skill-upper"),
        "global": str(Path.home() / everywhere / "skills" / "skill-upper"),
    }


def test_keys_and_evals_stay_behind(install, source, project):
    private = [".env", ".env.local", "scripts/.env", "evals.json"]
    write_files(source, dict.fromkeys([*private, ".env.example", "assets/evals.json"], "x"))
    assert install(source) == (0, "installed")
    copied = set(Snapshot.read(project / ".claude" / "skills" / "greet"))
    assert copied == {"SKILL.md", "old.sh", ".env.example", "assets/evals.json", ".upper-install.json"}


def test_an_update_replaces_our_files_and_keeps_the_users(upper, install, source, project):
    target = project / ".claude" / "skills" / "greet"
    assert [install(source), install(source)] == [(0, "installed"), (0, "unchanged")]
    assert Snapshot.read(target)["old.sh"].executable
    (target / "notes.md").write_text("mine")
    (source / "old.sh").unlink()
    (source / "SKILL.md").write_text(skill_md("1.1.0"))
    assert install(source) == (0, "updated")
    assert list(Snapshot.read(target.parent)) == ["greet/.upper-install.json", "greet/SKILL.md", "greet/notes.md"]
    assert "1.1.0" in upper("installed").out


@pytest.mark.parametrize("edited", ["SKILL.md", "new.md"])
def test_the_users_edits_are_never_overwritten(install, source, project, edited):
    install(source)
    write_files(project / ".claude" / "skills" / "greet", {edited: "mine"})
    write_files(source, {"SKILL.md": skill_md("2.0.0"), "new.md": "theirs"})
    before = Snapshot.read(project)
    assert install(source) == (1, "refused")
    assert Snapshot.read(project) == before


def test_someone_elses_skill_of_that_name_stays(install, project, tmp_path):
    theirs = write_files(tmp_path / "theirs", {"SKILL.md": skill_md(name="skill-upper")})
    shutil.copytree(theirs, project / ".claude" / "skills" / "skill-upper")
    assert install(theirs, "--global") == (0, "installed")
    assert install() == install("--global") == (1, "refused")
    assert Snapshot.read(project / ".claude" / "skills" / "skill-upper") == Snapshot.read(theirs)


def test_bad_input(upper, install, source, project):
    assert "must be one of claude-code" in upper("install", "--agent", "emacs").err
    install(source)
    (project / ".claude/skills/greet/.upper-install.json").write_text(json.dumps({"format_version": 2}))
    done = upper("install", source, "--agent", "claude-code")
    assert (done.code, "a newer upper" in done.err) == (2, True)


def test_installed_shows_a_version_that_only_the_manifest_has(upper, project):
    files = {"SKILL.md": "---\nname: greet\n---\n", "manifest.json": '{"version": "2.0.0"}'}
    write_files(project / ".claude/skills/greet", files)
    assert [skill["version"] for skill in upper("installed", "--json").json["skills"]] == ["2.0.0"]
