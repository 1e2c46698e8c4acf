import os
from pathlib import Path

import pytest

from tests.support.files import commit_all, git, write_files
from tests.support.repairs import replace_in, try_edit, user_state
from tests.support.skills import says, write_skill
from upper.repair.git.repository import Repository

BODY = "Say hi.\n\none\ntwo\nthree\nfour\n\nBe brief."
BRANCH = "upper/greet-1"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def make(folder, **more):
    return write_skill(folder / "greet", body=BODY, **more)


def accept(upper, skill, old="Be brief.", new="Be."):
    """A shrink takes one run, which keeps these tests quick."""
    outcome = try_edit(upper, skill, old, new, "--shrink")
    assert outcome.json.get("verdict") == "accepted", outcome.out
    return outcome.json


@pytest.fixture
def skill(tmp_path):
    root = make(tmp_path / "my repo/技能", cases={"hi": says("hi")})
    write_files(tmp_path / "my repo", {"other.txt": "other\n", ".gitignore": "*.local\n"})
    commit_all(tmp_path / "my repo")
    return root


def show(skill, revision, path="SKILL.md"):
    return git(skill, "show", f"{revision}:./{path}")


def test_a_dirty_tree_is_left_alone_and_its_skill_edits_come_first(upper, skill):
    repo = skill.parent.parent
    (repo / "other.txt").write_text("stashed\n")
    git(repo, "stash")
    (repo / "other.txt").write_text("staged\n")
    git(repo, "add", "other.txt")
    replace_in(skill / "SKILL.md", "one", "uno")
    write_files(skill, {"notes.md": "new\n", "keys.local": "ignored\n"})
    before = user_state(repo)

    accept(upper, skill)

    assert user_state(repo) == before
    first, second = git(repo, "rev-list", "--reverse", f"main..{BRANCH}").split()
    assert "uno" in show(skill, first) and "Be brief." in show(skill, first) and "Be.\n" in show(skill, second) + "\n"
    assert git(skill, "diff", "--relative", "--name-only", "main", BRANCH).split() == ["SKILL.md", "notes.md"]
    assert git(repo, "show", f"{BRANCH}:other.txt") == "other"
    git(repo, "fsck", "--strict")


def test_ignored_files_reach_trials(upper, tmp_path):
    skill = make(tmp_path, cases={"hi": says("from disk")}, agent="reply = open('data.local').read()")
    write_files(tmp_path, {".gitignore": "*.local\n", "greet/data.local": "from disk"})
    commit_all(tmp_path)
    assert accept(upper, skill)["after"] == {"passed": 1, "total": 1}
    assert "data.local" not in git(tmp_path, "ls-tree", "-r", BRANCH)


@pytest.mark.parametrize("situation", ["detached", "no commits", "untracked skill", "skill at the top"])
def test_odd_repositories(upper, tmp_path, situation):
    skill = make(tmp_path / "repo", cases={"hi": says("hi")})
    repo = skill if situation == "skill at the top" else skill.parent
    git(repo, "init", "-q")
    if situation == "untracked skill":
        git(repo, "commit", "-qm", "Start", "--allow-empty")
    elif situation != "no commits":
        commit_all(repo)
    if situation == "detached":
        git(repo, "checkout", "-q", "--detach")
    before = user_state(repo)
    assert accept(upper, skill)["commit"] == git(repo, "rev-parse", BRANCH)
    assert user_state(repo) == before
    assert git(repo, "log", "-1", "--format=%an", BRANCH) == "upper"
    assert upper("apply", skill).code == 0 and "Be.\n" in (skill / "SKILL.md").read_text()


@pytest.mark.parametrize("situation", ["no repository", "ignored", "read-only"])
def test_a_private_repository(upper, tmp_path, situation, monkeypatch):
    skill = make(tmp_path, cases={"hi": says("hi")})
    if situation != "no repository":
        write_files(tmp_path, {".gitignore": "greet/\n" if situation == "ignored" else "x\n"})
        commit_all(tmp_path)
        monkeypatch.setattr(Repository, "is_writable", lambda self: situation == "ignored")
    commit = accept(upper, skill)["commit"]
    assert git(tmp_path / "greet-workspace/repository.git", "rev-parse", BRANCH) == commit
    assert not (skill / ".git").exists() and (tmp_path / ".git").exists() == (situation != "no repository")
    assert upper("apply", skill, "--json").json["files"] == ["SKILL.md"]


def test_later_edits_are_merged_in_and_a_conflict_stops_apply_whole(upper, skill):
    draft = Path(upper("draft", skill).out.strip())
    replace_in(draft / "SKILL.md", "Be brief.", "Be.")
    (draft / "extra.md").write_text("More.\n")
    assert upper("try", skill, "--from", draft, "--shrink").code == 0
    replace_in(skill / "SKILL.md", "one", "uno")
    accept(upper, skill, "three", "3")
    assert "uno\ntwo\n3\nfour\n\nBe." in show(skill, BRANCH)

    replace_in(skill / "SKILL.md", "Be brief.", "Be long.")
    before = user_state(skill.parent.parent)
    outcome = upper("apply", skill, "--json")
    assert (outcome.code, outcome.json["applied"], outcome.json["conflicts"]) == (1, False, ["SKILL.md"])
    assert user_state(skill.parent.parent) == before
    assert "conflicts" in upper("draft", skill).err

    replace_in(skill / "SKILL.md", "Be long.", "Be brief.")
    replace_in(skill / "SKILL.md", "Say hi.", "Say hi!")
    assert upper("apply", skill, "--json").json["files"] == ["SKILL.md", "extra.md"]
    assert (skill / "SKILL.md").read_text().endswith("Say hi!\n\nuno\ntwo\n3\nfour\n\nBe.\n")


@pytest.mark.parametrize(("encoding", "autocrlf"), [("utf-8-sig", "false"), ("utf-8", "true"), ("utf-16", "false")])
def test_encoding_line_ends_and_modes_survive(upper, tmp_path, encoding, autocrlf):
    skill = make(tmp_path, cases={"hi": says("hi")}, agent="reply = 'hi'", files={"run.sh": "#!/bin/sh\necho one\n"})
    program = Path(
        __import__("yaml").safe_load((skill / "evals/eval.yaml").read_text())["engine"]["custom"]["local"]["args"][1]
    )
    replace_in(program, 'open("SKILL.md", encoding="utf-8")', f'open("SKILL.md", encoding="{encoding}")')
    saved = (skill / "SKILL.md").read_text().replace("\n", "\r\n")
    (skill / "SKILL.md").write_bytes(saved.encode(encoding))
    git(tmp_path, "init", "-q")
    git(tmp_path, "config", "core.autocrlf", autocrlf)
    commit_all(tmp_path)
    patch = tmp_path.parent / f"{tmp_path.name}.diff"
    patch.write_text(
        "--- a/SKILL.md\n+++ b/SKILL.md\n@@ -1 +1 @@\n-Be brief.\n+Be.\n"
        "--- a/run.sh\n+++ b/run.sh\n@@ -2 +2 @@\n-echo one\n+echo two\n"
    )
    assert upper("try", skill, "--patch", patch, "--shrink").code == 0
    assert git(tmp_path, "rev-list", "--count", f"main..{BRANCH}") == "1"
    upper("apply", skill)
    assert (skill / "SKILL.md").read_bytes() == saved.replace("Be brief.", "Be.").encode(encoding)
    assert os.access(skill / "run.sh", os.X_OK) and "two" in (skill / "run.sh").read_text()


def test_an_uncommitted_secret_is_never_committed(upper, skill):
    (skill / "settings.txt").write_text(f"token = {TOKEN}\n")
    accept(upper, skill)
    assert TOKEN not in git(skill, "log", "-p", "--all")
    replace_in(skill / "SKILL.md", "one", TOKEN)
    refused = upper("draft", skill, "--json")
    assert (refused.code, refused.json["error"]["file"]) == (2, str(skill / "SKILL.md"))
    assert TOKEN not in refused.out + refused.err + git(skill, "log", "-p", "--all")


@pytest.mark.parametrize("how", [["merge", BRANCH], ["merge", "--squash", BRANCH], ["branch", "-D", BRANCH]])
def test_merging_or_deleting_the_branch_ends_the_repair(upper, skill, how):
    accept(upper, skill)
    assert upper("status", skill, "--json").json["state"] == "open"
    git(skill, *how)
    git(skill, "commit", "-qm", "Next", "--allow-empty")
    assert upper("status", skill, "--json").json["state"] == "none"


def test_a_branch_that_is_checked_out_elsewhere_is_never_moved(upper, skill, tmp_path):
    commit = accept(upper, skill)["commit"]
    git(skill, "worktree", "add", "-q", tmp_path / "review", BRANCH)
    outcome = try_edit(upper, skill, "three", "3", "--shrink")
    assert outcome.code == 2 and "checked out" in outcome.err
    assert git(skill, "rev-parse", BRANCH) == commit


def test_discard_deletes_the_branch_and_the_next_repair_starts_afresh(upper, skill):
    git(skill, "config", "user.name", "Configured")
    git(skill, "branch", "upper/greet-4")
    assert accept(upper, skill)["branch"] == "upper/greet-5"
    assert git(skill, "log", "-1", "--format=%an", "upper/greet-5") == "Configured"
    assert upper("discard", skill).code == 0
    assert git(skill, "branch", "--list", "upper/*").split() == ["upper/greet-4"]
    assert "Be brief." in Path(upper("draft", skill).out.strip(), "SKILL.md").read_text()


def test_apply_raises_the_version(upper, skill):
    replace_in(skill / "SKILL.md", "name: greet\n", "name: greet\nversion: 1.2.3\n")
    (skill / "CHANGELOG.md").write_text("# Changelog\n\n## 1.2.3\n\n- First.\n")
    try_edit(upper, skill, "Be brief.", "Be.", "--shrink", "-m", "Say less")
    upper("apply", skill)
    assert "version: 1.2.4" in (skill / "SKILL.md").read_text()
    assert "Say less" in (skill / "CHANGELOG.md").read_text()


def test_state_inside_the_skill_is_neither_committed_nor_run(upper, skill, monkeypatch):
    monkeypatch.setenv("UPPER_STATE_DIR", str(skill / "state"))
    accept(upper, skill)
    accept(upper, skill, "three", "3")
    assert (skill / "state/fix-1/journal.jsonl").is_file()
    assert git(skill, "diff", "--relative", "--name-only", "main", BRANCH) == "SKILL.md"
