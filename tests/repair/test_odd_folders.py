"""Links, submodules, sparse checkouts and other folders as people really have them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.files import commit_all, git, write_files
from tests.support.model_server import call
from tests.support.repairs import FIXER, edits, fixer_requests, gives_up, replace_in, script_fixer, try_edit
from tests.support.skills import says, write_skill

BRANCH = "upper/greet-1"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def make(folder, **more):
    return write_skill(folder / "greet", body="Say hi.\n\nBe brief.", **{"cases": {"hi": says("hi")}, **more})


def draft_of(upper, skill, *flags):
    return Path(upper("draft", skill, "--json", *flags).json["path"])


def cut(upper, skill, copy, *flags):
    """A shrink takes one run, which keeps these tests quick."""
    replace_in(copy / "SKILL.md", "Be brief.", "Be.")
    return upper("try", skill, "--from", copy, "--shrink", "--json", *flags)


def adding(tmp_path, path):
    (tmp_path / "add.diff").write_text(f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+new\n")
    return "--patch", tmp_path / "add.diff", "--json"


def changed_on_branch(skill):
    return git(skill, "diff", "--relative", "--name-only", "main", BRANCH).split()


def test_an_edit_in_a_draft_never_reaches_what_a_link_leads_to(upper, tmp_path):
    skill, shared = make(tmp_path / "repo"), write_files(tmp_path / "shared", {"style.md": "Be kind.\n"})
    os.symlink(shared, skill / "references")
    commit_all(skill.parent)
    draft = draft_of(upper, skill)
    replace_in(draft / "references/style.md", "kind", "curt")
    assert (shared / "style.md").read_text() == "Be kind.\n"
    assert upper("try", skill, "--from", draft, "--json").json["reason"] == "out_of_scope"

    assert cut(upper, skill, shutil.copytree(skill, tmp_path / "copy")).code == 0
    assert changed_on_branch(skill) == ["SKILL.md"]


def test_a_patch_cannot_write_through_a_link_that_git_ignores(upper, tmp_path):
    skill, shared = make(tmp_path / "repo", files={".gitignore": "data\n"}), tmp_path / "shared"
    shared.mkdir()
    os.symlink(shared, skill / "data")
    commit_all(skill.parent)
    outcome = upper("try", skill, *adding(tmp_path, "data/new.md"))
    assert (list(shared.iterdir()), outcome.json["reason"]) == ([], "out_of_scope")


def test_a_skill_file_that_links_inside_the_skill_is_guarded_and_repaired(upper, tmp_path, model_server):
    skill = make(tmp_path, cases={"hi": says("hello")})
    (skill / "SKILL.md").rename(skill / "README.md")
    os.symlink("README.md", skill / "SKILL.md")
    assert try_edit(upper, skill, "name: greet", "name: other").json["reason"] == "invalid_skill"
    script_fixer(model_server, edits("Say hi", "Say hello"))
    assert upper("fix", skill, *FIXER).code == 0
    assert "Be brief." in fixer_requests(model_server)[0].text
    assert upper("apply", skill, "--json").json["files"] == ["README.md"]


def test_a_skill_file_that_links_elsewhere_costs_no_fixer_call(upper, tmp_path, model_server):
    skill = make(tmp_path, cases={"hi": says("hello")})
    os.symlink((skill / "SKILL.md").rename(tmp_path / "greeting.md"), skill / "SKILL.md")
    (blocker,) = upper("fix", skill, *FIXER, "--json").json["skills"][0]["blockers"]
    assert "greeting.md" in blocker["detail"] and not model_server.requests


def test_files_that_a_sparse_checkout_leaves_out_are_not_deleted(upper, tmp_path):
    skill = make(tmp_path / "repo", files={"assets/big.txt": "big\n"})
    commit_all(skill.parent)
    git(skill.parent, "sparse-checkout", "set", "greet/evals")
    assert cut(upper, skill, draft_of(upper, skill)).code == 0
    assert changed_on_branch(skill) == ["SKILL.md"]


def test_a_submodule_is_left_whole_and_the_user_is_told(upper, tmp_path):
    skill = make(tmp_path / "repo")
    commit_all(write_files(skill / "vendor", {"lib.txt": "lib\n"}))
    commit_all(skill.parent)
    draft = write_files(draft_of(upper, skill), {"vendor/new.txt": "new\n"})
    outcome = cut(upper, skill, draft)
    assert changed_on_branch(skill) == ["SKILL.md"] and "vendor/new.txt" in outcome.err


def test_a_script_stays_executable_where_git_does_not_track_modes(upper, tmp_path):
    skill = make(tmp_path / "repo", files={"run.sh": "echo one two\n"})
    commit_all(skill.parent)
    git(skill, "config", "core.fileMode", "false")
    (skill / "run.sh").chmod(0o755)
    draft = draft_of(upper, skill)
    replace_in(draft / "run.sh", " two", "")
    assert cut(upper, skill, draft).code == 0
    assert git(skill, "diff", "--summary", "main", BRANCH) == ""
    assert upper("apply", skill).code == 0 and os.access(skill / "run.sh", os.X_OK)


def test_no_hook_runs(upper, tmp_path):
    skill = make(tmp_path / "repo")
    commit_all(skill.parent)
    hook = f"#!/bin/sh\necho $0 >> {tmp_path}/ran\n"
    write_files(skill.parent / ".git/hooks", dict.fromkeys(("post-index-change", "reference-transaction"), hook))
    assert cut(upper, skill, draft_of(upper, skill)).code == 0
    assert upper("discard", skill).code == 0 and not (tmp_path / "ran").exists()


def test_apply_never_overwrites_a_file_that_git_ignores(upper, tmp_path):
    skill = make(tmp_path / "repo")
    commit_all(skill.parent)
    assert cut(upper, skill, write_files(draft_of(upper, skill), {"notes.md": "the patch's\n"})).code == 0
    write_files(skill.parent, {".gitignore": "notes.md\n", "greet/notes.md": "mine\n"})
    assert upper("apply", skill, "--json").json["conflicts"] == ["notes.md"]
    assert (skill / "notes.md").read_text() == "mine\n"


def test_a_file_name_that_is_not_utf8_is_kept(upper, tmp_path):
    skill = make(tmp_path / "repo")
    try:
        write_files(skill, {os.fsdecode(b"caf\xe9.txt"): "menu\n"})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    commit_all(skill.parent)
    assert cut(upper, skill, draft_of(upper, skill)).code == 0
    assert changed_on_branch(skill) == ["SKILL.md"]


@pytest.mark.parametrize("inside", [".", "references"])
def test_state_is_not_kept_among_the_skills_own_files(upper, tmp_path, inside):
    skill = make(tmp_path, files={"references/guide.md": "Hi.\n"})
    before = sorted(skill.rglob("*"))
    outcome = upper("draft", skill, "--state-dir", skill / inside)
    assert outcome.code == 2 and "--state-dir" in outcome.err and sorted(skill.rglob("*")) == before


def test_a_copy_may_lie_in_the_state_folder(upper, tmp_path):
    skill = make(tmp_path)
    assert cut(upper, skill, shutil.copytree(skill, tmp_path / "greet-workspace/copy")).code == 0


def test_a_key_in_an_ignored_file_does_not_reach_the_fixer(upper, tmp_path, model_server):
    files = {".gitignore": "*.local\n.env\n", "keys.local": f"GH={TOKEN}\n", ".env": "DB=tulip\n"}
    skill = make(tmp_path, cases={"hi": says("hello")}, files=files)
    script_fixer(model_server, call("run", command="cat keys.local .env"), gives_up("unknown"))
    upper("fix", skill, *FIXER)
    seen = fixer_requests(model_server)[-1].text
    assert "GH=" in seen and TOKEN not in seen and "tulip" not in seen


def test_conflict_markers_are_not_taken_for_the_users_edit(upper, tmp_path):
    skill = make(tmp_path / "repo")
    commit_all(skill.parent)
    for branch in ("one", "two"):
        git(skill, "checkout", "-qb", branch, "main")
        replace_in(skill / "SKILL.md", "brief", branch)
        commit_all(skill.parent)
    subprocess.run(["git", "-c", "user.name=T", "-c", "user.email=t@example.com", "rebase", "one"], cwd=skill)
    error = upper("fix", skill, "--json").json["error"]
    assert "conflict" in error["message"] and error["file"] == str(skill / "SKILL.md")


def test_a_patch_that_only_undoes_an_uncommitted_edit_can_be_applied(upper, tmp_path):
    skill = make(tmp_path / "repo")
    commit_all(skill.parent)
    replace_in(skill / "SKILL.md", "Be brief.", "Be very brief.")
    assert try_edit(upper, skill, "very ", "", "--shrink").code == 0
    assert upper("apply", skill).code == 0 and git(skill, "status", "--short") == ""


def test_a_squashed_repair_stays_closed_after_later_edits(upper, tmp_path):
    skill = make(tmp_path / "repo")
    commit_all(skill.parent)
    assert cut(upper, skill, draft_of(upper, skill)).code == 0
    git(skill, "merge", "--squash", BRANCH)
    commit_all(skill.parent)
    replace_in(skill / "SKILL.md", "Be.", "Be calm.")
    commit_all(skill.parent)
    assert upper("status", skill, "--json").json["state"] == "none"


def test_checking_the_branch_out_to_test_it_does_not_end_the_repair(upper, tmp_path):
    skill = make(tmp_path / "repo")
    commit_all(skill.parent)
    assert cut(upper, skill, draft_of(upper, skill)).code == 0
    git(skill, "checkout", "-q", BRANCH)
    assert upper("fix", skill).code == 0
    git(skill, "checkout", "-q", "main")
    assert upper("apply", skill).code == 0
