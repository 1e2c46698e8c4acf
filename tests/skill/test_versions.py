import json
from datetime import date

import pytest

from tests.support.files import commit_all, git, write_files
from upper.skill.manifest import entry_point, needed_skills
from upper.skill.snapshot import File, Snapshot
from upper.skill.versions import raise_version


def page(line, body="Needs tool 1.2.3.\n"):
    return f"---\nname: totals\ndescription: Totals 1.2.3.\n{line}\n---\n{body}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("version: 1.2.3  # since 1.2.3", "version: 1.2.4  # since 1.2.3"),
        ('metadata:\n  version: "v1.2.9"', 'metadata:\n  version: "v1.2.10"'),
        (
            'metadata: {"min-version": "1.2.3", "version": "1.2.3"}',
            'metadata: {"min-version": "1.2.3", "version": "1.2.4"}',
        ),
        ("version: 0.3.0-rc.3", "version: 0.3.0-rc.4"),
        ("version: 1.0.0-beta+7", "version: 1.0.0-beta.1"),
        ("note: a: b\nmetadata:\n  version: 1.2.3", "note: a: b\nmetadata:\n  version: 1.2.4"),
        ("version: 15", "version: 15"),
        ("license: MIT", "license: MIT"),
    ],
)
def test_only_the_version_changes(old, new):
    assert raise_version(Snapshot.of_texts({"SKILL.md": page(old)}), ["A"]) == Snapshot.of_texts(
        {"SKILL.md": page(new)}
    )


def test_frontmatter_and_manifest_rise_from_the_higher_and_keep_their_encoding():
    def files(first, second):
        manifest = f'{{"dependencies": [{{"name": "a", "version": "1.10.0"}}], "version":"{second}"}}\r\n'
        return Snapshot(
            {"SKILL.md": File(page(f"version: {first}").encode()), "manifest.json": File(manifest.encode("utf-16"))}
        )

    assert dict(raise_version(files("1.9.0", "1.10.0"), [])) == dict(files("1.10.1", "1.10.1"))


@pytest.mark.parametrize(
    ("line", "old", "new"),
    [
        (
            "version: 1.2.3",
            "# Log\n\n## [Unreleased]\n\n## [1.2.3] - 2025-01-01\n\n- Old\n",
            "# Log\n\n## [Unreleased]\n\n## [1.2.4] - TODAY\n\n- Use the script\n\n## [1.2.3] - 2025-01-01\n\n- Old\n",
        ),
        ("version: 1.2.3", "### v1.2.3\n* Old\n", "### v1.2.4\n\n* Use the script\n\n### v1.2.3\n* Old\n"),
        ("version: 1.2.3", "# Log", "# Log\n\n## 1.2.4 - TODAY\n\n- Use the script\n"),
        ("license: MIT", "## Unreleased\n\n- Old\n", "## Unreleased\n\n- Use the script\n- Old\n"),
    ],
)
def test_the_changelog_gains_an_entry_in_its_own_style(line, old, new):
    raised = raise_version(Snapshot.of_texts({"SKILL.md": page(line), "CHANGELOG.md": old}), ["Use the\nscript"])
    assert raised.text("CHANGELOG.md") == new.replace("TODAY", str(date.today()))


@pytest.mark.parametrize(
    ("declared", "skills"),
    [
        (["tax-rates", "pandas>=2", "requests", "git"], ["tax-rates"]),
        ({"skills": {"rates": "^1"}, "python": ["rich"], "system": ["qpdf"]}, ["rates"]),
        ({"tax-rates": "^1.0", "python": ">=3.11", "requests": "2.32.3"}, ["tax-rates"]),
        ([{"name": "rates", "type": "skill", "version": ">=1"}, {"name": "rich", "type": "pip"}], ["rates"]),
        (7, []),
    ],
)
def test_needed_skills_are_told_from_packages(declared, skills):
    manifest = json.dumps({"dependencies": declared, "entrypoint": "./run.py"})
    files = Snapshot.of_texts({"SKILL.md": page(""), "manifest.json": manifest, "run.py": "import requests\n"})
    assert (needed_skills(files), entry_point(files)) == (skills, "run.py")


@pytest.fixture
def skill(tmp_path):
    root = tmp_path / "my [skills]" / "总计"
    write_files(
        root, {"SKILL.md": page("version: 1.0.0", "Draft"), "old/run.sh": "#!/bin/sh\n", ".gitignore": "*.log\n"}
    )
    commit_all(tmp_path)
    write_files(root, {"SKILL.md": page("version: 1.0.0", "One")})
    commit_all(tmp_path, "Finish one")
    git(root, "rm", "-q", "old/run.sh")
    write_files(root, {"SKILL.md": page("version: 2.0.0", "Two"), "new/notes.md": "New"})
    commit_all(tmp_path, "Two")
    return root


def test_each_version_is_listed_at_its_last_commit(skill, upper):
    listed = upper("versions", skill, "--json").json
    assert listed["current"] == "2.0.0"
    assert [(each["version"], each["subject"]) for each in listed["versions"]] == [
        ("2.0.0", "Two"),
        ("1.0.0", "Finish one"),
    ]
    assert "Finish one" in upper("versions", skill).out


def test_switching_there_and_back_saves_nothing_and_leaves_git_alone(skill, upper):
    before, head = Snapshot.read(skill), git(skill, "rev-parse", "HEAD")
    assert upper("versions", skill, "--switch", "v1.0.0", "--json").json["switched"]["saved"] is None
    files = Snapshot.read(skill)
    assert files.text("SKILL.md").endswith("One") and files["old/run.sh"].executable and not (skill / "new").exists()
    assert (git(skill, "rev-parse", "HEAD"), git(skill, "diff", "--cached")) == (head, "")
    assert upper("versions", skill, "--switch", "2.0.0", "--json").json["switched"]["saved"] is None
    assert Snapshot.read(skill) == before and git(skill, "status", "--porcelain") == ""


@pytest.mark.parametrize("way_back", ["saved-1", "2.0.1"])
def test_uncommitted_work_comes_back(skill, upper, way_back):
    write_files(skill, {"new/notes.md": "Staged"})
    git(skill, "add", ".")
    write_files(skill, {"SKILL.md": page("version: 2.0.1", "Mine"), "idea.md": "Untracked", "a.log": "Ignored"})
    before, staged = Snapshot.read(skill), git(skill, "diff", "--cached")
    assert "--switch saved-1" in upper("versions", skill, "--switch", "1.0.0").out
    assert (skill / "SKILL.md").read_text().endswith("One") and (skill / "idea.md").exists()
    assert (git(skill, "diff", "--cached"), git(skill, "stash", "list")) == (staged, "")
    assert upper("versions", skill, "--switch", way_back).code == 0
    assert Snapshot.read(skill) == before


def test_an_ignored_file_that_would_be_overwritten_is_saved(skill, upper):
    write_files(skill, {"old/run.sh": "Mine", "../.gitignore": "old/\n"})
    upper("versions", skill, "--switch", "1.0.0")
    upper("versions", skill, "--switch", "saved-1")
    assert (skill / "old/run.sh").read_text() == "Mine"


@pytest.mark.parametrize(
    ("files", "wanted", "message"),
    [
        ({}, "3.0.0", "this skill has 2.0.0, 1.0.0"),
        ({"old": "A file"}, "1.0.0", "in the way"),
        ({"old/run.sh/a.log": "In a folder"}, "1.0.0", "in the way"),
    ],
)
def test_a_refused_switch_changes_nothing(skill, upper, files, wanted, message):
    before = Snapshot.read(write_files(skill, files))
    result = upper("versions", skill, "--switch", wanted)
    assert result.code == 2 and message in result.err and Snapshot.read(skill) == before


def test_a_skill_without_history(tmp_path, upper):
    write_files(tmp_path, {"SKILL.md": page("")})
    assert "no repository" in upper("versions", tmp_path).err
    git(tmp_path, "init", "-q")
    assert upper("versions", tmp_path, "--json").json["versions"] == []
