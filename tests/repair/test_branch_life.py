"""What people do to a skill and its branch while a repair is open."""

import json
from pathlib import Path

import pytest

from tests.support.files import commit_all, git, write_files
from tests.support.repairs import replace_in, try_edit
from tests.support.skills import says, write_skill
from upper.evaluate.options import TrialOptions
from upper.repair.lifecycle import undo_last_patch
from upper.skill.find import SkillLocation

pytestmark = pytest.mark.real  # Slow: each test runs whole repairs.

BODY = "Say hi.\n\none\ntwo\nthree\nfour\n\nBe brief."
BRANCH = "upper/greet-1"


def make(folder, **more):
    return write_skill(folder / "greet", body=BODY, **{"cases": {"hi": says("hi")}, **more})


def accept(upper, skill, *flags, old="Be brief.", new="Be.", **more):
    outcome = try_edit(upper, skill, old, new, "--shrink", *flags, **more)
    assert outcome.json.get("verdict") == "accepted", outcome.out
    return outcome


def state(upper, skill):
    return upper("status", skill, "--json").json["state"]


@pytest.fixture
def repo(tmp_path):
    make(tmp_path / "repo/skills")
    commit_all(tmp_path / "repo")
    return tmp_path / "repo"


@pytest.fixture
def skill(repo):
    return repo / "skills/greet"


def test_a_skill_that_has_moved_is_not_taken_for_deleted(upper, repo, skill):
    accept(upper, skill)
    git(repo, "mv", "skills", "lib")
    commit_all(repo)
    moved = repo / "lib/greet"
    refused = upper("apply", moved)
    assert refused.code == 2 and f"git merge {BRANCH}" in refused.out + refused.err
    assert "Be brief." in (moved / "SKILL.md").read_text()
    assert accept(upper, moved).json["branch"] == "upper/greet-2"


def test_a_skill_may_move_before_its_repair_has_a_branch(upper, repo, skill):
    assert upper("fix", skill, "--max-runs", "0", "--json").json["status"] == "out_of_budget"
    (repo / "skills").rename(repo / "lib")
    assert upper("fix", repo / "lib/greet", "--json").json["status"] == "passed"


def test_a_repair_does_not_take_over_a_later_branch_of_the_same_name(upper, repo, skill):
    upper("draft", skill)
    git(repo, "branch", "-D", BRANCH)
    namesake = make(repo / "others")
    assert accept(upper, namesake).json["branch"] == BRANCH
    assert state(upper, skill) == "none"
    assert upper("discard", skill, "--json").json["discarded"] is False
    assert state(upper, namesake) == "open"


def test_a_branch_made_by_hand_is_the_repairs_only_if_it_holds_its_patches(upper, repo, skill):
    commit = accept(upper, skill).json["commit"]
    for start, expected in (("main", "none"), (commit, "open")):
        git(repo, "branch", "-D", BRANCH)
        git(repo, "branch", BRANCH, start)
        assert state(upper, skill) == expected


@pytest.mark.parametrize("how", [(), ("--detach",)])
def test_a_repair_stays_open_while_its_branch_is_checked_out(upper, repo, skill, how):
    accept(upper, skill)
    git(repo, "checkout", "-q", *how, BRANCH)
    assert upper("draft", skill).code == 0
    assert "checked out" in upper("apply", skill, "--json").json["error"]["message"]
    git(repo, "checkout", "-q", "main")
    assert upper("apply", skill, "--json").json["files"] == ["SKILL.md"]


@pytest.mark.parametrize("own_edit", [False, True])
def test_a_preview_of_the_patch_that_is_put_away_does_not_undo_it(upper, repo, skill, own_edit):
    accept(upper, skill)
    git(repo, "checkout", "-q", BRANCH, "--", "skills")
    if own_edit:
        replace_in(skill / "SKILL.md", "one", "uno")
    upper("draft", skill)
    git(repo, "reset", "-q", "--hard")
    assert upper("apply", skill).code == 0
    text = (skill / "SKILL.md").read_text()
    assert "Be.\n" in text and "uno" not in text


@pytest.mark.parametrize("end", ["apply", "discard"])
def test_the_draft_of_an_ended_repair_takes_nothing_from_later_work(upper, repo, skill, end):
    draft = Path(upper("draft", skill, "--json").json["path"])
    replace_in(draft / "SKILL.md", "Be brief.", "Be.")
    assert upper("try", skill, "--from", draft, "--shrink").code == 0
    upper(end, skill)
    write_files(skill, {"notes.md": "Mine.\n"})
    replace_in(skill / "SKILL.md", "three", "tres")
    replace_in(draft / "SKILL.md", "Say hi.", "hi")
    assert upper("try", skill, "--from", draft, "--shrink").code == 0
    upper("apply", skill)
    assert (skill / "notes.md").exists()
    assert (skill / "SKILL.md").read_text().split()[-6:] == ["hi", "one", "two", "tres", "four", "Be."]


def test_a_plain_copy_that_lacks_a_file_gets_a_warning(upper, tmp_path, skill):
    copy = make(tmp_path / "old")
    write_files(skill, {"notes.md": "Mine.\n"})
    assert "The copy lacks notes.md" in upper("try", skill, "--from", copy).out


@pytest.mark.parametrize("attribute", ["filter=crypt", "working-tree-encoding=UTF-16"])
def test_a_file_that_git_converts_is_never_committed_unconverted(upper, repo, skill, attribute):
    write_files(repo, {".gitattributes": f"**/private/* {attribute}\n"})
    commit_all(repo)
    draft = Path(upper("draft", skill, "--json").json["path"])
    write_files(draft, {"private/prices.md": "Not for all.\n"})
    outcome = upper("try", skill, "--from", draft, "--unproven", "--json").json
    assert outcome["reason"] == "out_of_scope" and "private/prices.md" in outcome["detail"]
    accept(upper, skill)


def test_a_later_fix_runs_the_cases_again(upper, tmp_path):
    switch = tmp_path / "reply.txt"
    switch.write_text("hi")
    skill = make(tmp_path / "repo", agent=f"reply = open({str(switch)!r}).read()")
    accept(upper, skill)
    steady = upper("fix", skill, "--json").json
    assert (steady["status"], steady["spent"]["runs"]) == ("passed", 1)
    switch.write_text("changed")
    assert upper("fix", skill, "--max-runs", "1", "--json").json["status"] != "passed"


def test_a_rerun_that_errs_or_is_cut_short_is_no_pass(upper, tmp_path):
    down = tmp_path / "down"
    agent = f"os.path.exists({str(down)!r}) and sys.exit(7)"
    skill = make(tmp_path / "repo", agent=agent, cases={"hi": says("hi"), "two": says("two")})
    accept(upper, skill)
    assert upper("fix", skill, "--max-runs", "1", "--json").json["status"] == "out_of_budget"
    down.touch()
    outcome = upper("fix", skill, "--json").json
    assert (outcome["status"], outcome["spent"]["runs"]) == ("blocked", 1)
    assert outcome["skills"][0]["blockers"][0]["cause"] == "environment"
    down.unlink()
    assert upper("fix", skill, "--json").json["status"] == "passed"


def test_uncommitted_work_survives_being_dropped_from_the_branch(upper, repo, skill, tmp_path):
    write_files(skill, {"notes.md": "Mine.\n"})
    accept(upper, skill)
    git(repo, "worktree", "add", "-q", str(tmp_path / "aside"), BRANCH)
    git(tmp_path / "aside", "rebase", "-q", "--onto", "main", "HEAD~1")
    git(repo, "worktree", "remove", str(tmp_path / "aside"))
    status = upper("status", skill, "--json").json
    assert status["outdated"] and status["summary"] is None
    assert upper("apply", skill, "--json").json["files"] == ["SKILL.md"]


@pytest.mark.parametrize("update", [("rebase", "-q", "main"), ("merge", "-q", "--no-edit", "main")])
def test_a_branch_that_was_brought_up_to_date_holds_only_its_patches(upper, repo, skill, update):
    accept(upper, skill)
    replace_in(skill / "SKILL.md", "one", "wrong")
    commit_all(repo)
    git(repo, "checkout", "-q", BRANCH)
    git(repo, *update)
    git(repo, "checkout", "-q", "main")
    git(repo, "revert", "--no-edit", "HEAD")
    assert upper("apply", skill).code == 0
    assert (skill / "SKILL.md").read_text().split()[-5:] == ["one", "two", "three", "four", "Be."]


def test_a_cherry_picked_line_may_be_edited(upper, repo, skill):
    first = accept(upper, skill).json["commit"]
    accept(upper, skill, old="Say hi.", new="hi")
    git(repo, "cherry-pick", "-x", first)
    upper("draft", skill)
    replace_in(skill / "SKILL.md", "Be.", "Be calm.")
    assert upper("apply", skill).code == 0
    assert (skill / "SKILL.md").read_text().split()[-7:] == ["hi", "one", "two", "three", "four", "Be", "calm."]


def test_another_of_the_users_branches_is_not_taken_for_an_edit(upper, repo, skill):
    commit = accept(upper, skill).json["commit"]
    git(repo, "checkout", "-qb", "private")
    assert upper("draft", skill).code == 0
    write_files(skill, {"plans.md": "Unreleased.\n"})
    commit_all(repo)
    assert "was made on main" in upper("draft", skill, "--json").json["error"]["message"]
    assert git(repo, "rev-parse", BRANCH) == commit


def test_an_undone_patch_is_neither_reported_nor_applied(upper, skill):
    accept(upper, skill)
    undo_last_patch(SkillLocation(skill), TrialOptions())
    assert upper("status", skill, "--json").json["last"] is None
    assert upper("apply", skill, "--json").json["applied"] is False


def test_fix_goes_on_after_the_suite_was_mended(upper, skill):
    replace_in(skill / "evals/eval.yaml", "v1alpha1", "[v1alpha1")
    assert try_edit(upper, skill, "[v1alpha1", "v1alpha1", path="evals/eval.yaml").code == 0
    assert upper("fix", skill, "--json").json["status"] == "passed"


def test_the_suggested_command_keeps_the_flags_that_matter(upper, skill):
    flags = ["--shrink", "--model", "m 2", "--engine-kwarg", "a=b", "--allow-services"]
    outcome = upper("fix", skill, *flags, "--api-key", "sk-not-shown", "--max-runs", "0", "--json").json["skills"][0]
    assert outcome["next_commands"][0].endswith("greet --shrink --model 'm 2' --engine-kwarg a=b --allow-services")
    assert outcome["next_commands"][0] in outcome["blockers"][0]["next_step"]


def test_approve_tests_a_patch_as_it_was_tried(upper, tmp_path):
    custom = {"kwargs": {"w": "usual"}, "env": {"WORD": "${kwargs.w}"}}
    skill = make(tmp_path / "repo", agent="reply = os.environ['WORD']", custom=custom)
    held = try_edit(upper, skill, "- hi", "- given", "--engine-kwarg", "w=given", path="evals/cases/hi.yaml")
    assert held.json["verdict"] == "needs_approval"
    assert upper("approve", skill, "--json").json["after"] == {"passed": 1, "total": 1}


@pytest.mark.parametrize(("needed", "harmed"), [("Be brief.", ["host/uses"]), ("Say hi.", [])])
def test_try_runs_the_suites_of_dependent_skills(upper, skill, needed, harmed):
    manifest = json.dumps({"name": "host", "dependencies": {"skills": ["greet"]}})
    agent = "reply = open('../greet/SKILL.md').read()"
    write_skill(skill.parent / "host", cases={"uses": says(needed)}, agent=agent, files={"manifest.json": manifest})
    outcome = accept(upper, skill)
    assert [case for blocker in outcome.json["blockers"] for case in blocker["cases"]] == harmed
    assert outcome.code == len(harmed) and ("upper apply" in outcome.json["next_step"]) != bool(harmed)
