"""The user's commits, files and notes outlast `discard`, a killed `apply`, `git clean` and a run as root."""

import os
import shutil
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from tests.support.files import commit_all, git, write_files
from tests.support.repairs import replace_in, try_edit
from tests.support.skills import says, write_skill
from upper.evaluate.options import TrialOptions
from upper.repair.lifecycle import undo_last_patch
from upper.skill.find import SkillLocation

BRANCH = "upper/greet-1"
BODY = "Say hi.\n\none\ntwo\nthree\nfour\n\nBe brief."
KILLED_APPLY = """
import os, pathlib, sys
from upper.cli.app import invoke
replace = pathlib.Path.replace
def die_at_last_file(draft, target):
    if target.name == "z.md":
        os.kill(os.getpid(), 9)
    return replace(draft, target)
pathlib.Path.replace = die_at_last_file
invoke(["apply", sys.argv[1]])
"""


@pytest.fixture
def repo(tmp_path):
    files = {"CHANGELOG.md": "# Changes\n\n## 1.0.0\n\n- First\n"}
    skill = write_skill(tmp_path / "repo/greet", body=BODY, cases={"hi": says("hi")}, files=files)
    replace_in(skill / "SKILL.md", "name: greet\n", "name: greet\nversion: 1.0.0\n")
    commit_all(tmp_path / "repo")
    return tmp_path / "repo"


@pytest.fixture
def skill(repo):
    return repo / "greet"


@pytest.fixture
def accept(upper, skill):
    def run(*flags, old="Be brief.", new="Be."):
        outcome = try_edit(upper, skill, old, new, "--shrink", *flags).json
        assert outcome.get("verdict") == "accepted", outcome
        return outcome

    return run


def commit_on_branch(repo, files, *how):
    git(repo, "switch", "-q", BRANCH)
    write_files(repo, files)
    git(repo, "add", "-A")
    git(repo, "commit", "-q", *(how or ("-m", "Mine")))
    git(repo, "switch", "-q", "main")
    return git(repo, "rev-parse", BRANCH)


def test_discard_keeps_the_users_commit_and_no_branch_of_only_its_own(upper, repo, skill, accept):
    accept()
    mine = commit_on_branch(repo, {"elsewhere.md": "Mine.\n"})
    kept = upper("discard", skill, "--json").json["kept"]
    assert git(repo, "rev-parse", kept) == mine

    write_files(skill, {"notes.md": "Not committed.\n"})
    accept()
    undo_last_patch(SkillLocation(skill), TrialOptions())
    assert upper("discard", skill, "--json").json["kept"] is None
    assert git(repo, "branch", "--format=%(refname:short)").split() == ["main", kept]


@pytest.mark.parametrize("tested_since", [False, True])
def test_apply_warns_of_a_commit_that_was_never_tested(upper, repo, skill, accept, tested_since):
    accept()
    commit_on_branch(repo, {"greet/more.md": "Mine.\n"})
    if tested_since:
        assert upper("fix", skill).code == 0
    applied = upper("apply", skill, "--json")
    assert applied.json["untested"] == ([] if tested_since else ["more.md"])
    assert ("never tested" in applied.err) != tested_since


def test_a_repair_is_found_again_after_git_clean(upper, repo, skill, accept):
    replace_in(skill / "SKILL.md", "two", "dos")
    accept("-m", "Cut the ending")
    accept("-m", "Cut the start", old="Say hi.", new="hi")
    undo_last_patch(SkillLocation(skill), TrialOptions())
    assert upper("status", skill, "--state-dir", repo.parent / "other", "--json").json["state"] == "none"
    git(repo, "clean", "-qfdx")
    replace_in(skill / "SKILL.md", "dos", "deux")

    assert upper("apply", skill, "--json").json["applied"]
    assert (skill / "SKILL.md").read_text().split()[-7:] == ["Say", "hi.", "one", "deux", "three", "four", "Be."]
    assert "## 1.0.1\n\n- Cut the ending\n\n" in (skill / "CHANGELOG.md").read_text()

    git(repo, "reset", "-q", "--hard")
    git(repo, "clean", "-qfdx")
    assert upper("status", skill, "--json").json["state"] == "none"


def test_fix_goes_on_with_a_renamed_branch_which_discard_leaves(upper, repo, skill, accept):
    commit = accept()["commit"]
    git(repo, "branch", "-m", BRANCH, "my-fix")
    assert upper("status", skill, "--json").json["branch"] == "my-fix"
    git(repo, "clean", "-qfdx")
    outcome = upper("fix", skill, "--push", "--json").json["skills"][0]
    assert (outcome["branch"], outcome["commit"], outcome["after"]["passed"]) == ("my-fix", commit, 1)
    assert "renamed" in outcome["blockers"][0]["detail"]
    assert upper("discard", skill, "--json").json["kept"] == "my-fix"
    assert git(repo, "rev-parse", "my-fix") == commit


def test_trailers_vouch_neither_for_an_amended_commit_nor_for_the_users_branch(upper, repo, skill, accept):
    accept()
    commit_on_branch(repo, {"greet/more.md": "Mine.\n"}, "--amend", "--no-edit")
    git(repo, "branch", "feature", BRANCH)
    git(repo, "clean", "-qfdx")
    assert "more.md" in upper("apply", skill, "--json").json["untested"]

    git(repo, "reset", "-q", "--hard")
    git(repo, "branch", "-D", BRANCH)
    git(repo, "update-ref", "-d", git(repo, "for-each-ref", "--format=%(refname)", "refs/upper"))
    git(repo, "clean", "-qfdx")
    assert upper("discard", skill, "--json").json["discarded"] is False


@pytest.mark.parametrize("then", ["apply", "discard"])
def test_a_killed_apply_ends_whole_or_not_at_all(upper, repo, skill, accept, then):
    accept("-m", "Cut the ending")
    commit_on_branch(repo, {"greet/a.md": "A\n", "greet/z.md": "Z\n"})
    assert subprocess.run([sys.executable, "-c", KILLED_APPLY, skill]).returncode == -9
    assert (skill / "a.md").exists() and not (skill / "z.md").exists()
    assert "cut off" in upper("status", skill).out
    replace_in(skill / "SKILL.md", "two", "dos")

    assert upper(then, skill).code == 0
    text, changed = (skill / "SKILL.md").read_text(), git(repo, "status", "--porcelain").split()[1::2]
    assert "dos" in text
    if then == "apply":
        assert changed == ["greet/CHANGELOG.md", "greet/SKILL.md", "greet/a.md", "greet/z.md"]
        assert "version: 1.0.1" in text and (skill / "CHANGELOG.md").read_text().count("Cut the ending") == 1
    else:
        assert changed == ["greet/SKILL.md"] and "version: 1.0.0" in text


def test_a_summary_is_plain_text_in_the_changelog(upper, skill, accept):
    accept("-m", "Cut <img src=x onerror=alert(1)> \x1b[31mred\0 ![a](b)\n# Title")
    assert upper("apply", skill, "--json").json["untested"] == []
    page = MarkdownIt().render((skill / "CHANGELOG.md").read_text())
    assert "<li>Cut &lt;img src=x onerror=alert(1)&gt; red ![a](b) # Title</li>" in page


@pytest.mark.parametrize("notes_come_first", [True, False])
def test_the_users_files_in_the_workspace_stay_visible_to_git(upper, repo, skill, accept, notes_come_first):
    theirs = {"greet-workspace/iteration-7/feedback.json": "{}", "greet-workspace/notes.md": "Mine.\n"}
    if not notes_come_first:
        upper("run", skill)
    write_files(repo, theirs)
    assert upper("run", skill).code == 0
    accept()
    assert git(repo, "ls-files", "--others", "--exclude-standard").split() == list(theirs)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write as another user")
def test_root_is_told_of_dubious_ownership_and_keeps_the_owners(upper, repo, skill, tmp_path):
    for path in (repo, *repo.rglob("*")):
        os.lchown(path, 4242, 4242)
    for command in ("apply", "versions"):
        refused = upper(command, skill)
        assert refused.code == 2 and "dubious ownership" in refused.err and "safe.directory" in refused.err
    git(tmp_path, "config", "--global", "safe.directory", repo)

    copy = shutil.copytree(skill, tmp_path / "copy/greet")
    replace_in(copy / "SKILL.md", "Be brief.", "Be.")
    write_files(copy, {"references/new.md": "New.\n"})
    for arguments in (["try", skill, "--from", copy, "--shrink"], ["apply", skill]):
        subprocess.run([sys.executable, "-m", "upper", *arguments], check=True, capture_output=True)
    assert (skill / "references/new.md").exists()
    assert [path for path in repo.rglob("*") if path.lstat().st_uid != 4242] == []
