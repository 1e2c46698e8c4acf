"""A repair of findings says how it really stands, and always leaves a way on."""

import shutil
from pathlib import Path

import pytest

from tests.findings.test_repair import AUDIT, EMPTY, FINDS_TWO, PROBLEM, SEPARATOR, fix, states, with_suite
from tests.findings.test_true_verdicts import FINDS_ONE, GIVE_UP, HARM, NO_AHOY
from tests.support import faulty
from tests.support.files import write_files
from tests.support.repairs import FIXER, replace_in, try_edit
from tests.support.skills import says, write_skill

pytestmark = pytest.mark.real  # Slow: each test runs whole repairs.

AHOY = ("--problem", "it must say ahoy")
MENDED_GREETING = ("Say hello.", "Say hello and ahoy.")
FAILING_TEST = {"tests/test_empty.py": "# upper: generated: true\n" + faulty.code_of(faulty.EMPTY_BODY)}


def test_a_case_that_failed_only_at_times_is_compared_in_further_rounds(upper, tmp_path, model_server):
    count = str(Path.home() / "count")
    agent = f"""
    if request["case_id"] == "crew" and "ahoy" not in body:
        open({count!r}, "a").write("x")
        reply += " ahoy" * (os.path.getsize({count!r}) % 4 == 0)
    """
    root = write_skill(tmp_path / "greet", agent=agent)
    faulty.script_models(model_server, [NO_AHOY], [GIVE_UP])
    assert states(fix(upper, root, *AHOY, "--parallelism", 1)) == ["reproduced"]
    replace_in(root / "SKILL.md", *MENDED_GREETING)
    outcome = fix(upper, root, "--parallelism", 1)
    assert (outcome["status"], states(outcome)) == ("passed", ["fixed"])


def test_a_case_that_passes_without_proof_may_be_applied(upper, tmp_path, model_server):
    drift = Path.home() / "drift"
    root = write_skill(tmp_path / "greet", agent=f"reply += ' ahoy' * os.path.exists({str(drift)!r})")
    faulty.script_models(model_server, [NO_AHOY], [GIVE_UP])
    fix(upper, root, *AHOY)
    drift.touch()
    write_files(root, {"LICENSE.txt": "MIT"})
    outcome = fix(upper, root)
    (finding,), (blocker,) = outcome["findings"], outcome["blockers"]
    assert (outcome["status"], finding["state"], finding["passes_now"]) == ("blocked", "reproduced", True)
    assert "upper apply" in blocker["next_step"] and "upper apply" in outcome["next_commands"][-1]
    assert "passes now, but this is not proven" in upper("apply", root).out


def test_a_try_that_mends_a_case_along_with_others_fixes_it(upper, tmp_path, model_server):
    root = write_skill(tmp_path / "greet", cases={name: says("ahoy", prompt=f"Greet {name}.") for name in "abc"})
    faulty.script_models(model_server, [NO_AHOY], [GIVE_UP])
    fix(upper, root, *AHOY)
    outcome = try_edit(upper, root, *MENDED_GREETING).json
    assert "crew" not in outcome["cases"]
    assert states(outcome) == ["fixed"] and "upper apply" in outcome["next_step"]


def test_harm_that_cannot_be_reverted_blocks_until_it_is_edited_out(upper, skill, model_server):
    with_suite(skill)
    faulty.script_models(model_server, [FINDS_ONE], [[HARM, *SEPARATOR], GIVE_UP])
    fix(upper, skill, *AUDIT, "--max-runs", 0)
    try_edit(upper, skill, "for row in csv", "for row in  csv", "--unproven", "--unconfined", path="scripts/total.py")
    outcome = fix(upper, skill, "--unconfined")
    assert (outcome["status"], states(outcome)) == ("blocked", ["reproduced"])
    (detail,) = [blocker["detail"] for blocker in outcome["blockers"] if not blocker["cases"]]
    assert "Patch 2 (Read thousands)" in detail and "rule" in detail
    assert try_edit(upper, skill, "commas", "a thousands separator", "--unconfined").code == 0
    outcome = fix(upper, skill, "--unconfined")
    assert (outcome["status"], states(outcome)) == ("passed", ["fixed"])


def test_an_unsearched_patch_fixes_none_of_the_findings_that_it_mends(upper, skill, model_server):
    with_suite(skill)
    faulty.script_models(model_server, [FINDS_TWO], [[HARM, EMPTY[0], *SEPARATOR]])
    assert states(fix(upper, skill, *AUDIT, "--max-runs", 0)) == ["reproduced", "reproduced"]


def test_an_outage_in_the_search_for_harm_is_told_once(upper, skill, model_server):
    with_suite(skill, agent="sys.exit(3)")
    faulty.script_models(model_server, [FINDS_ONE], [SEPARATOR])
    blockers = fix(upper, skill, *AUDIT)["blockers"]
    assert [(item["cause"], item["cases"]) for item in blockers] == [("environment", []), ("environment", ["rule"])]


def test_try_gives_no_pass_without_a_test_or_beside_a_failing_one(upper, skill, model_server):
    faulty.script_models(model_server, [faulty.gives_up()])
    fix(upper, skill, *PROBLEM)
    assert try_edit(upper, skill, "To count", "For counting", "--unproven").code == 0
    assert upper("status", skill, "--json").json["summary"]["status"] == "blocked"
    write_files(skill, FAILING_TEST)
    outcome = try_edit(upper, skill, "For counting", "To count all", "--unproven").json
    assert outcome["next_step"] == "Mend this next: tests/test_empty.py fails"
    assert upper("status", skill, "--json").json["summary"]["status"] == "blocked"


@pytest.mark.parametrize("has_suite", [True, False])
def test_a_finding_goes_and_comes_with_its_test(upper, skill, model_server, has_suite):
    if has_suite:
        with_suite(skill)
    faulty.script_models(model_server, [], [GIVE_UP, GIVE_UP])
    write_files(skill, FAILING_TEST)
    assert try_edit(upper, skill, "To count", "For counting", "--unproven").json["findings"]
    shutil.rmtree(skill / "tests")
    if has_suite:
        outcome = fix(upper, skill)
        assert (outcome["status"], outcome["findings"], len(outcome["attempts"])) == ("passed", [], 1)
    else:
        assert "need no suite" in upper("fix", skill, *FIXER).err
    write_files(skill, FAILING_TEST)
    assert states(fix(upper, skill)) == ["reproduced"]


def test_approve_takes_the_consent_to_run_without_a_sandbox(upper, skill, model_server, monkeypatch):
    monkeypatch.setattr("upper.evaluate.script_tests.can_confine", lambda: False)
    faulty.script_models(model_server, [FINDS_ONE], [GIVE_UP])
    fix(upper, skill, *AUDIT)
    assert try_edit(upper, skill, *faulty.SEPARATOR_FIX, path="scripts/total.py").json["reason"] == "environment"
    assert states(upper("approve", skill, "--unconfined", "--json").json) == ["fixed"]
