"""Gradings as other tools and their models really write them."""

import json

import pytest

from tests.support.files import write_files
from upper.results.read import read_run
from upper.system.errors import UpperError


def grading(**verdict):
    return json.dumps({"expectations": [{"text": "Gives the total", **verdict}]})


def outcomes(run):
    return [(trial.case_id, trial.configuration, trial.status) for trial in run.trials]


@pytest.mark.parametrize(
    ("with_skill", "without_skill"),
    [
        ("eval-1/with-skill", "eval-1/without-skill"),
        ("eval-1/With_Skill/run_1", "eval-1/no-skill/run_1"),
        ("eval-1/with_skill/outputs", "eval-1/baseline/outputs"),
        ("with_skill/eval-1", "without_skill/eval-1"),
    ],
)
def test_the_two_sides_of_a_case_are_one_case(tmp_path, with_skill, without_skill):
    files = {f"{with_skill}/grading.json": grading(passed=True), f"{without_skill}/grading.json": grading(passed=False)}
    run = read_run(write_files(tmp_path / "iteration-1", files))
    assert outcomes(run) == [("eval-1", "with_skill", "PASS"), ("eval-1", "without_skill", "FAIL")]


def test_an_unknown_side_is_refused_by_name(tmp_path):
    files = {f"eval-{number}/draft/grading.json": grading(passed=True) for number in (1, 2)}
    with pytest.raises(UpperError, match="cannot tell what `draft` is"):
        read_run(write_files(tmp_path, files))


@pytest.mark.parametrize(
    ("verdict", "status"),
    [
        ({"met": True}, "PASS"),
        ({"met": False}, "FAIL"),
        ({"pass": True}, "PASS"),
        ({"result": "PASS"}, "PASS"),
        ({"status": "failed"}, "FAIL"),
        ({"verdict": "not met"}, "FAIL"),
        ({"passed": "true"}, "PASS"),
        ({"passed": None}, "SKIP"),
        ({"result": "N/A"}, "SKIP"),
    ],
)
def test_a_verdict_is_read_under_any_usual_name(tmp_path, verdict, status):
    run = read_run(write_files(tmp_path, {"eval-1/grading.json": grading(**verdict)}))
    assert outcomes(run) == [("eval-1", "with_skill", status)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (grading(outcome="good"), r"eval-1/grading.json: .*expectations.0: give this check a `passed`.*text, outcome"),
        ('{"score": 3}', r"eval-1/grading.json: this grading lists no checks"),
    ],
)
def test_a_grading_with_no_verdict_is_refused_not_failed(tmp_path, text, message):
    with pytest.raises(UpperError, match=message):
        read_run(write_files(tmp_path, {"eval-1/grading.json": text}))


def aggregate(scores, threshold=1, **more):
    def attempt(score):
        grade = {"name": "polite", "passed": score == 1, "explanation": "judge votes", "evidence": f"reply {score}"}
        return {"score": score, "error": None, "graders": [grade], **more}

    case = {
        "name": "total",
        "promptMarkdown": "Add it up",
        "graders": [{"name": "polite", "type": "llm", "config": {"focus": "last_message"}}],
        "arms": {"with": [attempt(score) for score in scores], "without": [attempt(0)]},
    }
    return json.dumps({"schemaVersion": 1, "suite": {"threshold": threshold}, "cases": [case]})


def test_the_newest_result_of_claude_plugin_eval_is_read_with_its_worst_run(tmp_path):
    files = {
        "results/2026-01-01T00-00-00-000Z/aggregate-result.json": aggregate([1, 1]),
        "results/2026-01-02T00-00-00-000Z/aggregate-result.json": aggregate([1, 0]),
    }
    run = read_run(write_files(tmp_path, files) / "results")
    assert outcomes(run) == [("total", "with_skill", "FAIL"), ("total", "without_skill", "FAIL")]
    assert (run.trials[0].prompt, run.trials[0].response) == ("Add it up", "reply 0")
    assert [check.text for check in run.trials[0].failed_checks] == ["polite"]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (aggregate([1, 0], threshold=0.5), "PASS"),
        (aggregate([0], skippedPaidGraders=True), "SKIP"),
        (aggregate([0], error="API Error: 500", graders=[]), "ERROR"),
    ],
)
def test_its_threshold_and_its_unscored_runs_count(tmp_path, text, status):
    assert read_run(write_files(tmp_path, {"out.json": text}) / "out.json").trials[0].status == status
