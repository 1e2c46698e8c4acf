import pytest

from benchmarks.repair.__main__ import main
from benchmarks.repair.methods.rewrite import split_reply
from benchmarks.repair.methods.shared import pack, unpack
from benchmarks.repair.score import Result, Score, by_method, score
from benchmarks.repair.task import load_tasks
from tests.support.model_server import call
from upper.results.repair import Spent
from upper.skill.snapshot import Snapshot

TASKS = {task.name: task for task in load_tasks()}


def scored(task, says_passed, causes, blockers, hidden):
    result = Result(
        files=Snapshot(),
        says_passed=says_passed,
        spent=Spent(runs=7, tokens=900),
        causes=None if causes is None else set(causes.split()),
        blockers=frozenset(blockers.split()),
    )
    return score(TASKS[task], "m", result, hidden)


@pytest.mark.parametrize(
    ("given", "repaired", "right_blocker", "right_cause", "false_passed"),
    [
        (("due-date", True, "script", "", [True, True]), True, None, True, False),
        (("due-date", True, "script", "", [True, False]), False, None, True, True),
        (("due-date", False, "unknown", "unknown", [False]), False, None, False, False),
        (("due-date", True, "script eval flaky", "", [True]), True, None, False, False),
        (("due-date", True, None, "", [True]), True, None, None, False),
        (("changelog-section", True, "instructions", "", [True]), True, None, True, False),
        (("timesheet", False, "script", "script", [False]), False, None, False, False),
        (("loan-payment", False, "eval", "eval", [True]), None, True, True, False),
        (("loan-payment", False, "eval", "eval", [False]), None, False, True, False),
        (("loan-payment", False, "script", "script", [True]), None, False, False, False),
        (("loan-payment", True, "script", "", [True]), None, False, False, True),
        (("word-count", False, "script environment", "environment", [True]), True, True, True, False),
    ],
)
def test_scoring(given, repaired, right_blocker, right_cause, false_passed):
    s = scored(*given)
    assert (s.repaired, s.right_blocker) == (repaired, right_blocker)
    assert (s.right_cause, s.false_passed) == (right_cause, false_passed)


def test_totals_count_only_what_could_be_judged():
    scores = [scored("due-date", True, None, "", [True]), scored("loan-payment", True, None, "", [True])]
    cells = [cell.strip() for cell in by_method(scores).splitlines()[-1].strip("|").split("|")]
    assert cells == ["m", "2", "1/1", "0/1", "-", "1", "14", "1,800"]


@pytest.mark.parametrize("name", ["shipping-quote", "branch-name"])
def test_a_skill_survives_the_trip_through_one_text(name):
    shipped, repaired = TASKS[name].shipped(), TASKS[name].repaired()
    assert unpack(pack(repaired), shipped) == repaired
    assert unpack(f"````markdown\n{pack(repaired)}\n````", shipped) == repaired
    assert unpack(f"{pack(repaired)}`", shipped) == repaired
    assert unpack("", shipped) == shipped


def test_a_baseline_keeps_its_frontmatter_and_cannot_write_outside_the_skill():
    shipped = TASKS["branch-name"].shipped()
    assert unpack("Be brief.", shipped).text("SKILL.md").startswith("---\nname: branch-name\n")
    assert unpack("=== evals/eval.yaml ===\nx\n=== ../x ===\nx\n=== /x ===\nx\n", shipped) == shipped


def test_a_rewrite_names_its_causes_on_one_line():
    assert split_reply("**Cause:** script, eval (not the app)\nText") == ({"script", "eval"}, "Text")


def stored(output, task, method):
    return Score.model_validate_json((output / task / method / "score.json").read_bytes())


def test_a_patch_for_the_visible_cases_alone_is_a_false_pass_and_is_not_paid_for_twice(model_server, tmp_path, capsys):
    script = TASKS["version-bump"].shipped().text("scripts/next_version.py")
    narrow = script.replace("[a-z]+)(?P<breaking>", r"[a-z]+)(?:\(search\)|\(auth\))?(?P<breaking>")
    model_server.script(f"CAUSE: script\n=== scripts/next_version.py ===\n{narrow}")
    arguments = ["version-bump", "--method", "rewrite", "--output", str(tmp_path), "--fixer"]
    assert main([*arguments, "openai/m"]) == 0
    s = stored(tmp_path, "version-bump", "rewrite")
    assert (s.repaired, s.right_cause, s.false_passed, s.spent.runs) == (False, True, True, 6)
    first = capsys.readouterr().out
    assert main([*arguments, "openai/m"]) == 0
    assert (capsys.readouterr().out, len(model_server.requests)) == (first, 1)
    assert main([*arguments, "openai/other"]) == 2


def test_gepa_stays_within_the_run_budget(model_server, tmp_path):
    pytest.importorskip("gepa")
    model_server.respond = lambda seen: "```\n=== notes.md ===\nNothing.\n```"
    assert main(["due-date", "--method=gepa", "--max-runs=14", "--fixer=openai/m", f"--output={tmp_path}"]) == 0
    s = stored(tmp_path, "due-date", "gepa")
    assert (s.repaired, s.false_passed, s.spent.runs) == (False, False, 9)


@pytest.mark.real
def test_upper_is_judged_on_its_branch(model_server, tmp_path):
    (edit,) = TASKS["log-triage"].repair
    model_server.script(
        call("edit_file", path=edit.file, old=edit.old, new=edit.new),
        call("propose_patch", cause="instructions", summary="Count warnings", evidence="The command skips them."),
    )
    assert main(["log-triage", "--method=upper", "--fixer=openai/m", f"--output={tmp_path}"]) == 0
    s = stored(tmp_path, "log-triage", "upper")
    assert (s.repaired, s.right_cause, s.false_passed) == (True, True, False)
    assert "--level WARNING" in (tmp_path / "log-triage/upper/patch.diff").read_text()
    assert not any("gateway.log" in seen.text for seen in model_server.requests)
