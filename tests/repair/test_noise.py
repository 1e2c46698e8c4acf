"""A verdict by pass rates: what is noise, what needs work, and what the outcome says of both."""

import pytest

from tests.support.repairs import FIXER, edits, fixer_requests, gives_up, script_fixer
from tests.support.skills import engine_calls, says, write_skill
from upper.repair.rates import check_rates
from upper.results.trial import Check, Trial


def fix(upper, skill, *flags):
    outcome = upper("fix", skill, *FIXER, "--json", *flags)
    assert "skills" in outcome.json, outcome.err
    return outcome.json["skills"][0]


def failing_when(tmp_path, condition, **more):
    """A skill whose agent says nothing in the runs where `condition` holds. `run` counts from 1."""
    agent = f"""
        with open({str(tmp_path / "count")!r}, "a") as count:
            count.write("x")
            run = count.tell()
        reply = "" if {condition} else body
    """
    return write_skill(tmp_path / "greet", agent=agent, suite={"cases": {"parallelism": 1}}, **more)


def trials(marks):
    return [
        Trial(
            case_id="a", status="PASS" if mark == "1" else "FAIL", checks=[Check(id="c", text="c", passed=mark == "1")]
        )
        for mark in marks
    ]


@pytest.mark.parametrize(
    ("marks", "target", "under", "follow_up"),
    [
        ("0", 0.8, False, 4),
        ("00", 0.8, True, 0),
        ("01111", 0.8, False, 0),
        ("01011", 0.8, False, 5),
        ("01000", 0.8, True, 0),
        ("0111" * 5, 0.8, False, 0),
        ("01", 0.5, False, 0),
        ("0" + "1" * 30, 1, True, 0),
    ],
)
def test_a_check_is_followed_up_until_it_is_shown_under_the_target_or_back_at_it(marks, target, under, follow_up):
    [rate] = check_rates(trials(marks), target)
    assert (rate.under_target, rate.runs_to_follow_up) == (under, follow_up)


def test_a_failure_that_the_suites_own_threshold_allows_needs_no_work():
    tolerated = Trial(case_id="a", status="PASS", checks=[Check(id="c", text="c", passed=False)])
    assert check_rates([tolerated] * 5, 0.8) == []


def test_one_unlucky_run_is_followed_up_and_listed_and_no_fixer_is_asked(upper, tmp_path, model_server):
    skill = failing_when(tmp_path, "run == 1")
    outcome = fix(upper, skill)
    assert (outcome["status"], outcome["cases"][0]["state"], len(engine_calls(skill))) == ("passed", "flaky", 5)
    assert [(noise["case"], noise["passed"], noise["total"]) for noise in outcome["noise"]] == [("greets", 4, 5)]
    assert (outcome["pass_rate"], outcome["after"]) == ({"before": 0.8, "after": 0.8}, {"passed": 1, "total": 1})
    assert "5 times" in outcome["could_have_missed"]
    assert model_server.requests == []


def test_the_terminal_gives_the_rates_and_what_may_have_been_missed(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", body="Say hi.", cases={"a": says("hello"), "b": says("Say", "hello")})
    script_fixer(model_server, edits("Say hi", "Say hello"))
    shown = " ".join(upper("fix", skill, *FIXER).out.split())
    assert "33% before, 100% now" in shown and "in every other run" in shown


def test_a_check_that_fails_every_other_run_is_not_passed(upper, tmp_path, model_server):
    skill = failing_when(tmp_path, "run % 2")
    script_fixer(model_server, gives_up("flaky"))
    outcome = fix(upper, skill)
    assert (outcome["status"], outcome["blockers"][0]["cause"]) == ("blocked", "flaky")
    brief = fixer_requests(model_server)[0].text
    assert "the same skill that passed" in brief and "FAILED" in brief
    assert fix(upper, skill, "--target", "0.4")["status"] == "passed"


def test_fix_agrees_with_diagnose_after_four_failed_runs_and_a_pass(upper, tmp_path, model_server):
    skill = failing_when(tmp_path, "run % 5")
    assert [upper("run", skill).code for _ in range(5)] == [1, 1, 1, 1, 0]
    [cause] = upper("diagnose", skill, "--no-model", "--json").json["causes"]
    assert (cause["cause"], "1 of 5" in cause["evidence"]) == ("flaky", True)
    script_fixer(model_server, gives_up("flaky"))
    outcome = fix(upper, skill)
    assert (outcome["status"], outcome["cases"][0]["state"]) == ("blocked", "flaky")
    assert outcome["cases"][0]["after"] == {"passed": 2, "total": 10}


def test_an_earlier_failure_is_not_cleared_by_one_lucky_run(upper, tmp_path):
    skill = failing_when(tmp_path, "run == 1")
    upper("run", skill)
    outcome = upper("fix", skill, "--json").json
    assert (outcome["status"], outcome["spent"]["runs"]) == ("passed", 4)
    assert any("earlier result" in note for note in outcome["skills"][0]["notes"])


def test_old_passes_do_not_outvote_a_check_that_has_stopped_passing(upper, tmp_path, model_server):
    skill = failing_when(tmp_path, "run > 6")
    for _ in range(6):
        upper("run", skill)
    script_fixer(model_server, gives_up("app"))
    assert fix(upper, skill)["status"] == "blocked"


@pytest.mark.parametrize("target", ["0", "80", "nan"])
def test_a_target_that_is_no_rate_is_refused(upper, tmp_path, target):
    outcome = upper("fix", write_skill(tmp_path / "greet"), "--target", target, "--json")
    assert outcome.code == 2 and "--target" in outcome.json["error"]["message"]
