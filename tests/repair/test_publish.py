import os
import shutil

import pytest

from tests.support.files import commit_all, git, write_files
from tests.support.nightly import CASES, ScriptedGh, Team, greeter
from tests.support.repairs import FIXER, edits, fixer_requests, gives_up, replace_in, script_fixer
from tests.support.skills import engine_calls, says
from upper.repair.git.pull_request import _target
from upper.repair.git.remote import Remote
from upper.repair.git.repository import Repository

BRANCH, SKILL = "upper/greet-1", "skills/greet/SKILL.md"
MEND = edits("Say hi", "Say hello")
SHALLOW = ("--depth=1",)


@pytest.fixture
def team(tmp_path, model_server):
    team = Team(tmp_path)
    greeter(team.work / "skills/greet")
    team.share()
    script_fixer(model_server, MEND)
    return team


@pytest.fixture
def gh(tmp_path, monkeypatch):
    gh = ScriptedGh(tmp_path / "gh")
    monkeypatch.setenv("PATH", f"{gh.folder}{os.pathsep}{os.environ['PATH']}")
    return gh


@pytest.fixture
def night(upper):
    def run(clone, *flags, code=0):
        outcome = upper("fix", clone / "skills/greet", *FIXER, "--json", *(flags or ["--push"]))
        assert outcome.code == code, outcome.err
        assert "Could not look" not in outcome.err
        return outcome.json["skills"][0]

    return run


def test_pushes_its_own_branch_alone_and_only_when_asked(team, night):
    clone, main = team.clone(), git(team.remote, "rev-parse", "main")
    git(clone, "tag", "-am", "Mine", "v1")
    git(clone, "branch", "mine")
    git(clone, "config", "push.followTags", "true")
    git(clone, "config", "remote.origin.push", "+refs/heads/*:refs/heads/*")

    assert not night(clone, "--max-attempts=3")["pushed"]
    assert team.branches == {}

    assert night(clone)["pushed"]
    assert team.branches == {BRANCH: git(clone, "rev-parse", BRANCH)}
    assert git(team.remote, "rev-parse", "main") == main


def test_later_nights_keep_to_one_branch_and_one_pull_request(team, night, gh, model_server):
    detached = team.clone(*SHALLOW)
    git(detached, "switch", "-q", "--detach")
    first = night(detached, "--pr")
    (opened,), pushed, asked = gh.requests, team.branches, len(model_server.requests)
    assert (first["pull_request"], opened["head"], opened["base"]) == (opened["url"], BRANCH, "main")
    assert opened["title"] == "Repair the greet skill (2 of 2 cases pass)"
    for part in ("**Cause:** instructions", "It said 'Say hi'.", f"{first['spent']['runs']} engine runs", "cost"):
        assert part in opened["body"]

    second = night(team.clone(*SHALLOW), "--pr")
    assert (second["before"]["passed"], second["after"]["passed"], team.branches) == (0, 2, pushed)
    assert ["earlier run" in " ".join(outcome["notes"]) for outcome in (first, second)] == [False, True]
    assert gh.requests[0]["body"].startswith(opened["body"])

    reviewed = team.review(BRANCH, {"skills/greet/NOTES.md": "Looks right."})
    replace_in(team.work / SKILL, "Then wave", "Then bow")
    team.share()
    write_files(team.work, {"README.md": "Our skills."})
    team.share()
    third = night(team.clone(*SHALLOW), "--pr")

    assert (third["branch"], list(team.branches), len(model_server.requests)) == (BRANCH, [BRANCH], asked)
    git(team.remote, "merge-base", "--is-ancestor", reviewed, BRANCH)
    assert {"Say hello.", "Then bow."} <= set(git(team.remote, "show", f"{BRANCH}:{SKILL}").splitlines())
    assert [request["body"].count("Checked again") for request in gh.requests] == [1]

    gh.change(state="CLOSED")
    declined = night(team.clone(), "--pr")
    assert (declined["pull_request"], len(gh.requests)) == (None, 1)
    assert "was closed" in declined["notes"][-1]


@pytest.mark.parametrize("how", [pytest.param("--no-ff", marks=pytest.mark.real), "--squash"])
def test_the_same_failure_after_the_merge_gets_a_new_branch(team, night, model_server, how):
    night(team.clone(*SHALLOW))
    merged = team.branches[BRANCH]
    git(team.work, "fetch", "-q")
    git(team.work, "merge", "-q", "--no-commit", how, merged)
    team.share("Merge")
    replace_in(team.work / SKILL, "Say hello", "Say hi")
    team.share("Break it again")

    assert night(team.clone(*SHALLOW))["branch"] == "upper/greet-2"
    assert team.branches[BRANCH] == merged
    assert git(team.remote, "rev-parse", "upper/greet-2^") == git(team.remote, "rev-parse", "main")
    assert len(fixer_requests(model_server)) == 2


@pytest.mark.real
def test_a_lasting_clone_follows_a_reviewer_and_never_forces(team, night, upper, model_server):
    clone = team.clone()
    night(clone)
    reviewed = team.review(BRANCH, {"README.md": "Reviewed."})
    assert night(clone)["pushed"]
    assert git(clone, "rev-parse", BRANCH) == reviewed

    reviewed = team.review(BRANCH, {"README.md": "Reviewed twice."})
    replace_in(clone / SKILL, "Then wave", "Then bow")
    commit_all(clone)
    assert night(clone)["pushed"] and git(clone, "rev-parse", f"{BRANCH}^") == reviewed

    reviewed = team.review(BRANCH, {"README.md": "Reviewed three times."})
    write_files(clone, {"skills/greet/notes.md": "New.\n"})
    commit_all(clone)
    upper("draft", clone / "skills/greet")  # Takes the edit in without a look at the remote.
    refused = night(clone, code=1)
    assert (refused["status"], refused["pushed"], team.branches) == ("blocked", False, {BRANCH: reviewed})
    assert "upper discard" in refused["blockers"][0]["next_step"]

    upper("discard", clone / "skills/greet")
    assert night(clone)["branch"] == BRANCH
    assert git(team.remote, "rev-parse", f"{BRANCH}^") == reviewed

    shutil.rmtree(clone / "skills/greet-workspace")
    team.review(BRANCH, {"README.md": "Reviewed again."})
    assert night(clone)["branch"] == BRANCH
    assert len(fixer_requests(model_server)) == 1


def test_uncommitted_work_is_never_pushed(team, night):
    clone = team.clone()
    replace_in(clone / SKILL, "Smile", "A private thought")
    outcome = night(clone, code=1)
    assert (outcome["pushed"], outcome["after"]["passed"], team.branches) == (False, 2, {})
    assert "uncommitted work" in outcome["blockers"][0]["detail"]


def test_a_refused_push_or_a_failing_gh_blocks_and_repeats_no_trial(team, night, gh):
    clone = team.clone()
    write_files(team.remote, {"hooks/pre-receive": "#!/bin/sh\necho Closed today >&2\nexit 1\n"})
    assert "Closed today" in night(clone, "--pr", code=1)["blockers"][0]["detail"]

    trials = engine_calls(team.work / "skills/greet")
    (team.remote / "hooks/pre-receive").unlink()
    write_files(gh.folder, {"fault": "Please run gh auth login"})
    outcome = night(clone, "--pr", code=1)
    assert outcome["pushed"] and "gh auth login" in outcome["blockers"][0]["detail"]

    (gh.folder / "fault").unlink()
    outcome = night(clone, "--pr")
    assert outcome["pull_request"] == gh.requests[0]["url"]
    assert trials and engine_calls(team.work / "skills/greet") == trials


@pytest.mark.real
def test_a_pull_request_shows_eval_edits_and_blockers_and_then_the_progress(team, night, gh, model_server):
    cases = {"bows": says("Smyle", prompt="Look glad."), "sings": says("song", prompt="Entertain the guests.")}
    greeter(team.work / "skills/greet", broken=False, cases={"morning": CASES["morning"], **cases})
    team.share()
    typo = edits("Smyle", "Smile", path="evals/cases/bows.yaml", cause="eval", summary="Mend a typo")
    script_fixer(model_server, typo, gives_up("environment", "sings"))

    night(team.clone(*SHALLOW), "--pr", "--allow-eval-edits", code=1)
    assert "Check before merging" in gh.requests[0]["body"]
    assert "Blocked: environment" in gh.requests[0]["body"]

    script_fixer(model_server, edits("Then wave", "Then offer a song"))
    night(team.clone(*SHALLOW), "--pr")
    (request,) = gh.requests
    assert "3 of 3" in request["title"]
    assert "Check before merging" in request["body"] and "Blocked" not in request["body"]
    assert git(team.remote, "rev-list", "--count", f"main..{BRANCH}") == "2"


@pytest.mark.parametrize(
    ("url", "target"),
    [
        ("https://user:word@example.com/team/skills.git", {"GH_REPO": "example.com/team/skills"}),
        ("git@example.com:team/skills.js.git", {"GH_REPO": "example.com/team/skills.js"}),
        ("ssh://git@example.com:2222/team/skills", {"GH_REPO": "example.com/team/skills"}),
        ("/srv/team/skills.git", {}),
    ],
)
def test_among_several_remotes_gh_is_told_which(tmp_path, url, target):
    git(tmp_path, "init", "-q")
    git(tmp_path, "remote", "add", "origin", url)
    remote = Remote(Repository(tmp_path, ""), "origin")
    assert _target(remote) == {}
    git(tmp_path, "remote", "add", "upstream", "/srv/other.git")
    assert _target(remote) == target
