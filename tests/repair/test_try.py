import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.files import commit_all, git
from tests.support.repairs import replace_in, try_edit
from tests.support.skills import engine_calls, says, write_skill
from upper.evaluate.options import TrialOptions
from upper.repair.lifecycle import undo_last_patch
from upper.skill.find import find_skill

SUITE = "evals/eval.yaml"
CASES = {"greets": says("hello"), "parts": says("goodbye", prompt="Take your leave of the whole night shift politely.")}


@pytest.fixture
def skill(tmp_path):
    root = write_skill(tmp_path / "repo/greet", body="Say hi.\n\none\ntwo\n\nSay bye.", cases=CASES)
    commit_all(root.parent)
    return root


def verdict(outcome):
    return outcome.json["verdict"], outcome.json["reason"]


def test_two_copies_of_the_users_folder_are_merged_onto_the_tip(upper, skill, tmp_path):
    for name, old, new in (("a", "Say hi", "Say hello"), ("b", "Say bye", "Say goodbye")):
        copy = shutil.copytree(skill, tmp_path / name)
        replace_in(copy / "SKILL.md", old, new)
        outcome = upper("try", skill, "--from", copy, "-m", new, "--json")
        assert (outcome.code, *verdict(outcome)) == (0, "accepted", "gain")
    assert outcome.json["after"] == {"passed": 2, "total": 2}
    assert git(skill, "log", "--format=%s", "main..upper/greet-1").splitlines() == ["Say goodbye", "Say hello"]
    status = upper("status", skill, "--diff", "--json").json
    assert status["last"] == outcome.json and "+Say goodbye." in status["diff"]
    assert not any(case["held_out"] for case in status["summary"]["cases"])

    assert upper("run", skill).code == 0
    assert upper("run", skill, "--on", "folder").code == 1
    assert undo_last_patch(find_skill(skill), TrialOptions()).summary == "Say goodbye"
    assert [cause["cases"] for cause in upper("diagnose", skill, "--json").json["causes"]] == [["parts"]]


def test_a_useless_patch_costs_two_runs_a_failing_case_and_only_once(upper, skill):
    for runs in (2 + 4, 0):
        outcome = try_edit(upper, skill, "two", "uno")
        assert (outcome.code, *verdict(outcome), outcome.json["runs"]) == (1, "rejected", "no_gain", runs)


def test_guards_cost_no_run(upper, skill, tmp_path):
    patch = tmp_path / "escape.diff"
    patch.write_text("--- /dev/null\n+++ b/../outside.txt\n@@ -0,0 +1 @@\n+x\n")
    assert verdict(upper("try", skill, "--patch", patch, "--json")) == ("rejected", "out_of_scope")
    assert verdict(try_edit(upper, skill, "two", "two")) == ("rejected", "empty")
    assert verdict(try_edit(upper, skill, "name: greet", "name: other")) == ("rejected", "invalid_skill")
    assert verdict(try_edit(upper, skill, "two", CASES["parts"]["input"]["prompt"])) == ("rejected", "leak")
    assert verdict(try_edit(upper, skill, "two", "a\nb\nc\nd", "--max-growth", "1")) == ("rejected", "too_large")
    draft = Path(upper("draft", skill).out.strip())
    os.symlink(tmp_path, draft / "link")
    assert verdict(upper("try", skill, "--from", draft, "--json")) == ("rejected", "out_of_scope")
    assert engine_calls(skill) == [] and git(skill, "rev-list", "main..upper/greet-1") == ""


def test_an_altered_check_waits_for_approval(upper, skill):
    waiting = try_edit(upper, skill, "hello", "hi", path="evals/cases/greets.yaml")
    assert (waiting.code, *verdict(waiting)) == (1, "needs_approval", "weakens_eval")
    approved = upper("approve", skill, "--json")
    assert (approved.code, *verdict(approved)) == (0, "accepted", "eval_change")
    assert "Flags: approved by the user" in git(skill, "log", "-1", "--format=%b", approved.json["commit"])
    assert upper("approve", skill).code == 2


def test_a_patch_can_mend_a_suite_that_does_not_load(upper, skill):
    replace_in(skill / "evals/cases/greets.yaml", "must_contain", "must_contian")
    outcome = try_edit(upper, skill, "must_contian", "must_contain", path="evals/cases/greets.yaml")
    assert verdict(outcome) == ("accepted", "eval_change")


def test_an_inconclusive_patch_gathers_more_evidence_or_is_committed_unproven(upper, tmp_path):
    agent = f"""
        with open({str(tmp_path / "count")!r}, "a") as count:
            count.write("x" if "hello" in body else "")
            reply = body if count.tell() % 4 == 1 or count.tell() == 2 else ""
    """
    skill = write_skill(tmp_path / "greet", body="Say hi.", agent=agent, suite={"cases": {"parallelism": 1}})
    assert try_edit(upper, skill, "Say hi", "Say hello").json["verdict"] == "inconclusive"
    more = upper("approve", skill, "--more-runs", "1", "--json").json
    assert (more["verdict"], more["runs"]) == ("inconclusive", 2)
    unproven = upper("approve", skill, "--json").json
    assert unproven["verdict"] == "accepted" and unproven["flags"][0].startswith("unproven")
    assert unproven["failing"] == ["greets"]


def test_a_patch_that_breaks_the_script_tests_costs_no_engine_run(upper, tmp_path):
    files = {
        "scripts/total.py": "def total(items):\n    return sum(items)\n",
        "tests/test_total.py": """
            import runpy, unittest
            class Total(unittest.TestCase):
                def test_sums(self):
                    self.assertEqual(runpy.run_path("scripts/total.py")["total"]([1, 2]), 3)
        """,
    }
    skill = write_skill(tmp_path / "greet", files=files)
    outcome = try_edit(upper, skill, "sum(", "max(", path="scripts/total.py")
    assert (*verdict(outcome), outcome.json["runs"]) == ("rejected", "regression", 0)
    assert "test_sums" in outcome.json["detail"]


def test_clearing_a_lint_error_needs_no_gain(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", body="Say hello. See [the guide](gide.md).", files={"guide.md": "Hi.\n"})
    assert verdict(try_edit(upper, skill, "gide.md", "guide.md")) == ("accepted", "no_harm")


@pytest.mark.parametrize("flags", [[], ["--from", "nowhere"], ["--patch", "nothing.diff"]])
def test_bad_usage(upper, skill, flags):
    outcome = upper("try", skill, "--json", *flags)
    assert outcome.code == 2 and outcome.json["error"]["message"]


def test_a_patch_that_met_an_outage_is_tested_again_with_the_growth_it_was_allowed(upper, tmp_path):
    agent = f"assert 'hello' not in body or os.path.exists({str(tmp_path / 'up')!r})"
    skill = write_skill(tmp_path / "greet", body="Say hi.", agent=agent)
    waiting = try_edit(upper, skill, "hi.", "hello." + "\nSmile." * 70, "--max-growth=100")
    assert verdict(waiting) == ("inconclusive", "environment") and "unproven" not in waiting.json["next_step"]
    (tmp_path / "up").touch()
    assert verdict(upper("approve", skill, "--json")) == ("accepted", "gain")


def test_a_patch_that_is_sent_again_no_longer_waits(upper, skill):
    for flags in ([], ["--allow-eval-edits"]):
        outcome = try_edit(upper, skill, "hello", "hi", *flags, path="evals/cases/greets.yaml")
    assert outcome.code == 0 and upper("status", skill, "--json").json["waiting"] == []


def test_broken_cases_can_be_mended_one_at_a_time(upper, skill):
    for case in CASES:
        replace_in(skill / f"evals/cases/{case}.yaml", "must_contain", "must_contian")
    for case in CASES:
        outcome = try_edit(upper, skill, "must_contian", "must_contain", path=f"evals/cases/{case}.yaml")
        assert verdict(outcome) == ("accepted", "eval_change")


def test_a_patch_whose_suite_cannot_run_leaves_the_repair_usable(upper, skill):
    outcome = try_edit(upper, skill, "type: none", "type: docker\n  image: x", "--allow-eval-edits", path=SUITE)
    assert verdict(outcome) == ("inconclusive", "environment")
    assert upper("fix", skill, "--max-runs=1", "--json").json["status"] == "out_of_budget"


def test_a_cut_in_a_reference_is_a_shrink(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", files={"guide.md": "Smile.\nSmile again.\n"})
    assert verdict(try_edit(upper, skill, "Smile again.\n", "", "--shrink", path="guide.md")) == ("accepted", "no_harm")


def test_the_next_command_works_from_where_the_user_is(upper, skill, tmp_path):
    state = ("--state-dir", tmp_path / "state")
    draft = Path(upper("draft", skill, *state).out.strip())
    replace_in(draft / "evals/cases/greets.yaml", "hello", "hi")
    printed = re.search(r"`upper (approve.*?)`", upper("try", skill, "--from", draft, *state).out)[1]
    assert f"`upper run {skill} --state-dir {state[1]}`" in upper(*shlex.split(printed)).out


def test_approval_uses_the_suite_that_the_patch_was_tried_on(upper, skill):
    named = (skill / SUITE).rename(skill / "evals/nightly.yaml")
    assert try_edit(upper, named, "hello", "hi", path="evals/cases/greets.yaml").json["verdict"] == "needs_approval"
    assert verdict(upper("approve", skill, "--json")) == ("accepted", "eval_change")


def test_a_damaged_summary_is_named(upper, skill):
    try_edit(upper, skill, "two", "two")
    (summary := skill.parent / "greet-workspace/fix-1/summary.json").write_text('{"format_version": 1}')
    assert upper("status", skill, "--json").json["error"]["file"] == str(summary)


def test_an_unproven_edit_needs_no_gain_but_must_do_no_harm(upper, tmp_path):
    skill = write_skill(tmp_path / "greet")
    kept = try_edit(upper, skill, "hello.", "hello. Smile.", "--unproven")
    assert verdict(kept) == ("accepted", "no_harm") and kept.json["flags"][0].startswith("unproven")
    assert verdict(try_edit(upper, skill, "hello", "hi", "--unproven")) == ("rejected", "regression")
