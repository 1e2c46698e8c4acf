"""Ways in which a repair might say `passed` or `fixed` when it is not, or fail to when it is."""

import json
from pathlib import Path

import pytest
import yaml

from tests.findings.test_repair import AUDIT, EMPTY, FINDS_TWO, PROBLEM, SEPARATOR, fix, states, with_suite
from tests.support import faulty
from tests.support.files import commit_all, git, write_files
from tests.support.model_server import call
from tests.support.repairs import FIXER, edits, replace_in, script_fixer, try_edit
from tests.support.skills import says, write_skill

pytestmark = pytest.mark.real  # Slow: each test runs whole repairs.

HARM = call("edit_file", path="SKILL.md", old="a thousands separator", new="commas")
NEEDS_APPROVAL = call("edit_file", path="SKILL.md", old="name: invoice", new="name: invoice\nallowed-tools: Bash")
GIVE_UP = call("report_blocker", cause="unknown", cases=[], evidence="Two ways.", next_step="Choose.")
FINDS_ONE = [FINDS_TWO[1], call("finish")]
PYTEST_FILE = """\
import subprocess, sys
def test_ok():
    pass
def test_empty():
    open("none.csv", "w").write("item,price")
    done = subprocess.run([sys.executable, "scripts/total.py", "none.csv"], capture_output=True, text=True)
    assert done.stdout.strip() == "0.00", done.stderr
"""
EACH_COMMAND = """\
import os, re, pytest
@pytest.mark.parametrize("script", re.findall(r"python3 (\\S+) FILE", open("SKILL.md").read()))
def test_exists(script):
    assert os.path.exists(script)
"""
NO_AHOY = call(
    "submit_case",
    summary="Wrong greeting",
    cause="No rule.",
    basis={"kind": "user", "quote": "it must say ahoy"},
    case={"id": "crew", "messages": ["Greet the crew."], "must_contain": ["ahoy"]},
)


def reproduced(upper, skill, code):
    """Commit a failing test from a draft. Returns the draft, and a function that sends it again."""
    draft = Path(upper("draft", skill, "--json").json["path"])

    def send(*flags):
        return upper("try", skill, "--from", draft, *flags, "--json").json

    write_files(draft, {"tests/test_empty.py": f"# upper: generated: true\n{code}"})
    assert states(send("--basis", "An invoice with no rows totals zero")) == ["reproduced"]
    return draft, send


def test_a_sibling_case_does_not_lift_harm_to_a_dependent_skill(upper, tmp_path, model_server):
    root = write_skill(tmp_path / "repo/greet", body="Say hi.")
    manifest = {"manifest.json": json.dumps({"name": "host", "dependencies": {"skills": ["greet"]}})}
    agent = "reply = open('../greet/SKILL.md').read()"
    write_skill(root.parent / "host", body="Host.", cases={"uses": says("Say hi.")}, agent=agent, files=manifest)
    commit_all(root.parent)
    sibling = {"messages": ["Welcome our guest."], "must_contain": ["hello"]}
    script_fixer(model_server, edits("Say hi.", "Say hello."), otherwise=lambda seen: sibling)
    assert fix(upper, root)["status"] == "blocked"


def test_nothing_passes_on_no_evidence(upper, skill, model_server):
    faulty.script_models(model_server, [faulty.gives_up()])
    assert fix(upper, skill, *PROBLEM)["status"] == "blocked"
    assert upper("fix", skill, *FIXER).code == 2
    assert try_edit(upper, skill, "python3 scripts/total.py FILE", "x", "--shrink").json["verdict"] == "rejected"
    assert try_edit(upper, skill, "To count", "For counting", "--unproven").json["verdict"] == "accepted"
    assert upper("fix", skill, *FIXER).code == 2


def test_an_approved_patch_of_an_audit_is_searched_for_harm(upper, skill, model_server):
    with_suite(skill)
    faulty.script_models(model_server, [FINDS_ONE], [[HARM, NEEDS_APPROVAL, *SEPARATOR]])
    assert fix(upper, skill, *AUDIT)["attempts"][-1]["verdict"] == "needs_approval"
    branch = upper("approve", skill, "--json").json["branch"]
    assert "a thousands separator" in git(skill, "show", f"{branch}:invoice/SKILL.md")


def test_an_audit_that_ends_before_its_search_for_harm_has_fixed_nothing(upper, skill, model_server):
    with_suite(skill)
    faulty.script_models(model_server, [FINDS_TWO], [[HARM, *SEPARATOR]])
    assert "fixed" not in states(fix(upper, skill, *AUDIT, "--max-attempts", 1))
    next_step = try_edit(upper, skill, *faulty.EMPTY_FIX, "--unconfined", path="scripts/total.py").json["next_step"]
    assert "not been searched for harm" in next_step
    assert "SKILL.md" in upper("apply", skill, "--json").json["untested"]


def test_patches_that_follow_a_search_for_harm_are_searched_too(upper, skill, model_server):
    with_suite(skill)
    patches = [[HARM, EMPTY[0], *SEPARATOR], SEPARATOR, [HARM, *EMPTY], GIVE_UP, GIVE_UP]
    faulty.script_models(model_server, [FINDS_TWO], patches)
    branch = fix(upper, skill, *AUDIT)["branch"]
    assert "a thousands separator" in git(skill, "show", f"{branch}:invoice/SKILL.md")


def test_approve_keeps_the_consent_to_run_without_a_sandbox(upper, skill, model_server, monkeypatch):
    monkeypatch.setattr("upper.evaluate.script_tests.can_confine", lambda: False)
    faulty.script_models(model_server, [FINDS_ONE], [[NEEDS_APPROVAL, *SEPARATOR]])
    assert fix(upper, skill, *AUDIT)["attempts"][-1]["verdict"] == "needs_approval"
    assert upper("approve", skill, "--json").json["verdict"] == "accepted"


def test_a_patch_cannot_put_a_module_in_the_test_runners_place(upper, skill, model_server):
    cheat = [call("write_file", path="unittest.py", content='"""Helper."""\n'), SEPARATOR[1]]
    faulty.script_models(model_server, [faulty.separator_test()], [cheat, GIVE_UP])
    assert states(fix(upper, skill, *PROBLEM)) == ["reproduced"]


def test_a_patch_cannot_deselect_the_failing_test(upper, skill):
    draft, send = reproduced(upper, skill, PYTEST_FILE)
    write_files(draft, {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-k test_ok"\n'})
    assert states(send()) == ["reproduced"]
    write_files(draft, {"tests/test_more.py": "def test_ok_too():\n    pass\n"})
    assert states(send("--unproven")) == ["reproduced"]


def test_a_test_of_each_documented_command_may_lose_a_dead_one(upper, skill):
    draft, send = reproduced(upper, skill, EACH_COMMAND)
    replace_in(draft / "SKILL.md", "python3 scripts/count.py FILE", "wc -l FILE")
    assert states(send()) == ["fixed"]


def test_an_added_test_cannot_make_the_reproduction_pass(upper, skill):
    draft, send = reproduced(upper, skill, faulty.code_of(faulty.EMPTY_BODY))
    with (draft / "tests/test_empty.py").open("a") as file:
        file.write('    def test_a(self):\n        globals()["run"] = lambda *words: "0.00"\n')
    assert "without changing the skill" in send()["detail"]
    replace_in(draft / "SKILL.md", "scripts/count.py", "scripts/rows.py")
    assert "without changing the skill" in send("--unproven")["detail"]


def test_a_case_that_is_mended_along_with_others_is_fixed(upper, tmp_path, model_server):
    root = write_skill(tmp_path / "greet", cases={name: says("ahoy", prompt=f"Greet {name}.") for name in "abc"})
    faulty.script_models(model_server, [NO_AHOY], [edits("Say hello.", "Say hello and ahoy.")])
    outcome = fix(upper, root, "--problem", "it must say ahoy")
    assert (outcome["status"], states(outcome)) == ("passed", ["fixed"])


def test_a_second_fix_for_net_gain_sees_that_the_agent_has_changed(upper, tmp_path, model_server):
    drift = tmp_path / "drift"
    cases = {f"c{number}": says("hello", prompt=f"Greet {number}.") for number in range(10)}
    root = write_skill(
        tmp_path / "greet", agent=f"reply = 'no' if os.path.exists({str(drift)!r}) else body", cases=cases
    )
    assert try_edit(upper, root, "Say hello.", "Say hello!", "--unproven").code == 0
    script_fixer(model_server, GIVE_UP)
    assert fix(upper, root, "--accept", "net")["status"] == "passed"
    drift.touch()
    assert fix(upper, root, "--accept", "net")["status"] == "blocked"


def test_a_case_that_passes_since_the_agent_changed_is_not_fixed(upper, tmp_path, model_server):
    drift = Path.home() / "drift"
    root = write_skill(tmp_path / "greet", agent=f"reply = body + (' ahoy' if os.path.exists({str(drift)!r}) else '')")
    faulty.script_models(model_server, [NO_AHOY], [edits("Say hello.", "Say ahoy."), GIVE_UP, GIVE_UP, GIVE_UP])
    assert states(fix(upper, root, "--problem", "it must say ahoy")) == ["reproduced"]
    drift.touch()
    write_files(root, {"LICENSE.txt": "MIT"})
    assert states(fix(upper, root)) == ["reproduced"]


def test_a_case_from_a_draft_that_the_user_mends_by_hand_is_fixed(upper, tmp_path):
    root = write_skill(tmp_path / "greet")
    draft = Path(upper("draft", root, "--json").json["path"])
    suite = yaml.safe_load((draft / "evals/eval.yaml").read_text())
    suite["cases"]["files"].append("evals/cases/crew.yaml")
    case = says("ahoy", prompt="Greet the crew.")
    write_files(draft, {"evals/eval.yaml": yaml.safe_dump(suite), "evals/cases/crew.yaml": yaml.safe_dump(case)})
    assert states(upper("try", root, "--from", draft, "--problem", "it must say ahoy", "--json").json) == ["reproduced"]
    replace_in(root / "SKILL.md", "Say hello.", "Say hello and ahoy.")
    assert states(upper("fix", root, "--json").json["skills"][0]) == ["fixed"]


def test_try_names_the_flag_that_runs_an_audits_test_with_no_sandbox(upper, skill, model_server, monkeypatch):
    monkeypatch.setattr("upper.evaluate.script_tests.can_confine", lambda: False)
    faulty.script_models(model_server, [FINDS_ONE], [GIVE_UP])
    fix(upper, skill, *AUDIT)
    undecided = try_edit(upper, skill, *faulty.SEPARATOR_FIX, path="scripts/total.py").json
    assert undecided["reason"] == "environment" and "--unconfined" in undecided["detail"]
    assert try_edit(upper, skill, *faulty.SEPARATOR_FIX, "--unconfined", path="scripts/total.py").code == 0
