"""A patch of several edits, of which one does harm."""

import pytest

from tests.support.model_server import call
from tests.support.repairs import FIXER, edits, fixer_requests, script_fixer, try_edit
from tests.support.skills import says, write_skill
from upper.repair.edits import without_each_edit
from upper.skill.snapshot import File, Snapshot

POLITE = {"input": {"prompt": "Be nice."}, "expect": {"must_not_contain": ["rudely"]}}
RULES = "- Say hello.\n- Answer rudely.\n- Say goodbye."


@pytest.fixture
def skill(tmp_path):
    cases = {"greets": says("hello"), "parts": says("goodbye", prompt="Take your leave."), "polite": POLITE}
    return write_skill(tmp_path / "greet", body="Rules\n\nEnd.", cases=cases)


def test_fix_drops_the_harmful_edit_and_measures_the_rest(upper, skill, model_server):
    patch = call("edit_file", path="SKILL.md", old="End.", new=f"{RULES}\n\nEnd.")
    script_fixer(model_server, [patch, call("propose_patch", cause="instructions", summary="Add rules", evidence="")])
    outcome = upper("fix", skill, *FIXER, "--json").json["skills"][0]
    whole, rest = outcome["attempts"]
    assert (outcome["status"], whole["reason"], rest["reason"]) == ("passed", "regression", "gain")
    assert "Answer rudely" in whole["detail"] and "Answer rudely" in rest["flags"][0]
    assert "rudely" not in rest["diff"] and "Say hello" in rest["diff"] and "Say goodbye" in rest["diff"]
    assert rest["results"]["polite"]["passed"] > 1 and len(fixer_requests(model_server)) == 1


def test_try_names_the_harmful_edit_and_commits_the_rest_only_when_approved(upper, skill):
    refused = try_edit(upper, skill, "End.", f"{RULES}\n\nEnd.").json
    assert (refused["verdict"], refused["commit"], refused["rest"]) == ("rejected", None, 2)
    assert "Answer rudely" in refused["detail"] and "--patch 2" in refused["next_step"]
    assert upper("approve", skill, "--json").json["reason"] == "gain"
    assert "rudely" not in upper("status", skill, "--diff", "--json").json["diff"]


def test_harm_that_no_single_edit_explains_leaves_the_patch_refused(upper, skill):
    refused = try_edit(upper, skill, "End.", f"{RULES}\n- Leave rudely.\n\nEnd.").json
    assert (refused["reason"], refused["rest"]) == ("regression", None)


LONG = "A rule that goes on for so long that it has to be wrapped onto\na second line.\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.md", "x\n", "x\n- a\n- b\n", ["x\n- b\n", "x\n- a\n"]),
        ("a.md", "a\nb\n", "A\nB\n", ["a\nB\n", "A\nb\n"]),
        ("a.md", "x\n", f"x\n{LONG}Short.\n", ["x\nShort.\n", f"x\n{LONG}"]),
        ("a.md", "x\n", "x\n## H\n\nRun:\n```\na\nb\n```\nEnd.\n", ["x\nEnd.\n", "x\n## H\n\nRun:\n```\na\nb\n```\n"]),
        ("a.md", "a\r\nx\r\nb\r\n", "A\r\nx\r\nB\r\n", ["a\r\nx\r\nB\r\n", "A\r\nx\r\nb\r\n"]),
        ("a.py", "a\nx\nb\n", "A\nA\nx\nB\n", ["a\nx\nB\n", "A\nA\nx\nb\n"]),
        ("a.py", "x\n", "x\na\nb\n", []),
    ],
)
def test_what_counts_as_one_edit(path, old, new, expected):
    versions = without_each_edit(Snapshot({path: File(old.encode())}), Snapshot({path: File(new.encode())}))
    assert [version[path].data.decode() for version in versions] == expected


def test_a_new_or_deleted_file_is_one_edit():
    old, new = Snapshot({"gone.md": File(b"a\n")}), Snapshot({"new.png": File(b"\x89\0")})
    assert [sorted(version) for version in without_each_edit(old, new)] == [["gone.md", "new.png"], []]


@pytest.mark.parametrize("block", ["Cover:\n\n1. Scope.\n2. Checks.\n3. Risks.\n", "| a |\n|---|\n| 1 |\n| 2 |\n"])
def test_numbered_steps_and_a_table_are_left_out_whole(block):
    old = Snapshot.of_texts({"SKILL.md": "Report.\n"})
    new = Snapshot.of_texts({"SKILL.md": f"Report.\n{block}Be brief.\n"})
    rests = [rest.text("SKILL.md") for rest in without_each_edit(old, new)]
    assert rests == ["Report.\nBe brief.\n", f"Report.\n{block}"]


def test_a_case_shown_to_the_fixer_as_harmed_is_no_longer_kept_from_it(upper, tmp_path, model_server):
    cases = {name: says("ahoy", "hello", prompt=f"Greet {name}.") for name in ("ann", "bo")}
    root = write_skill(tmp_path / "crew", cases=cases)
    script_fixer(model_server, edits("Say hello.", "Say ahoy."), edits("Say hello.", "Say hello and ahoy."))
    attempts = upper("fix", root, *FIXER, "--json").json["skills"][0]["attempts"]
    assert [(one["reason"], one["kept_back"]) for one in attempts[:2]] == [("regression", ["bo"]), ("gain", [])]
