"""A hint must not send the fixer after chance or the description when the fault lies elsewhere."""

import json

import pytest

from tests.support.files import write_files
from tests.support.plugins import grader, skill_text, write_plugin
from upper.evaluate.grading.model_judge import criteria_checks
from upper.evaluate.options import TrialOptions
from upper.evaluate.subject import load_subject
from upper.repair.briefing import failure_of
from upper.repair.causes import Failure, hint_for
from upper.repair.history import CaseHistory
from upper.repair.version import plan_of
from upper.results.trial import Trial

CRITERIA = ["Is short", "Is kind", "Names a price", "Names a date"]


def subject_with(folder, criteria):
    evals = json.dumps({"evals": [{"id": 1, "prompt": "How much?", "expectations": criteria}]})
    write_files(folder / "pricing", {"SKILL.md": skill_text("pricing", "Set tiers.")})
    files = {"SKILL.md": skill_text("paywall", "Be brief."), "evals/evals.json": evals}
    return load_subject(write_files(folder / "paywall", files))


def trial_of(case, marks):
    """A digit for each criterion, of which one may fail. A final `-` says that the skill did not load."""
    checks = criteria_checks(case.judges[0])
    for check, mark in zip(checks, marks, strict=False):
        check.passed = mark == "1"
    status = "PASS" if marks.count("0") <= 1 else "FAIL"
    return Trial(case_id=case.id, status=status, checks=checks, skill_loaded=not marks.endswith("-"))


@pytest.mark.parametrize(
    ("runs", "cause"),
    [
        pytest.param("0011 0111 0101 0111", "unknown", id="a criterion fails even in the runs that pass"),
        pytest.param("0011 0011 1111 0011 0011", "unknown", id="the judge lets one run in five through"),
        pytest.param("0011 1111 0011 1111", "flaky", id="it passes half the time"),
        pytest.param("0011 0111 0111 0111 0111", "flaky", id="it seldom fails"),
        pytest.param("0000- 0011 0011", "unknown", id="it fails with the skill loaded too"),
        pytest.param("0000- 0011-", "trigger", id="the skill never loads"),
    ],
)
def test_the_cause_of_a_judged_case(tmp_path, model_server, runs, cause):
    subject = subject_with(tmp_path, CRITERIA)
    [(key, request)] = plan_of(subject, TrialOptions(fixer="openai/m")).items()
    history = CaseHistory(key, request, [trial_of(request.case, marks) for marks in runs.split()])
    assert hint_for(subject, failure_of(history), []).cause == cause


def cause_without_loading(subject, others, **changes):
    case = subject.suite.cases[0].model_copy(update=changes)
    trial = Trial(case_id=case.id, status="FAIL", skill_loaded=False, other_skills_loaded=others)
    return hint_for(subject, Failure(case.id, case, trial), []).cause


@pytest.mark.parametrize(
    ("criterion", "others", "should_trigger", "cause"),
    [
        ("Defers to the pricing skill", ["pricing"], None, "unknown"),
        ("Defers to the pricing skill", [], None, "unknown"),
        ("Defers to the installed-elsewhere skill", ["installed-elsewhere"], None, "unknown"),
        ("Defers to the pricing skill", ["pricing"], True, "trigger"),
        ("Names a price", ["pricing"], None, "trigger"),
    ],
)
def test_a_request_for_a_neighbour_need_not_load_the_skill(tmp_path, criterion, others, should_trigger, cause):
    assert cause_without_loading(subject_with(tmp_path, [criterion]), others, should_trigger=should_trigger) == cause


@pytest.mark.parametrize(("forbidden", "cause"), [("price", "unknown"), ("stock", "trigger")])
def test_a_grader_may_forbid_loading_the_skill(tmp_path, forbidden, cause):
    rule = grader(f"type: tool_used\ntool: Skill\ninput_match: shop:{forbidden}\nmin: 0\nmax: 0\narm: both")
    skill = write_plugin(tmp_path, {"evals/a/prompt.md": "Weather?", "evals/a/graders/quiet.md": rule})
    assert cause_without_loading(load_subject(skill), []) == cause
