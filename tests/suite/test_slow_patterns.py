"""A JavaScript pattern that backtracks without end gives an error, and no score."""

import pytest

from tests.support.plugins import grader, skill_text, write_plugin
from upper.results.read import read_run
from upper.suite.load import load_suite
from upper.suite.patterns import count_matches
from upper.system.errors import UpperError

ENDLESS = "a" * 60 + "!"


@pytest.fixture(autouse=True)
def short_limit(monkeypatch):
    monkeypatch.setattr("upper.suite.javascript_matching.MAX_SECONDS", 0.05)


def test_the_next_pattern_is_matched_as_usual():
    with pytest.raises(UpperError, match=r"/\(a\+\)\+\$/i"):
        count_matches("(a+)+$", "i", ENDLESS)
    assert count_matches("é(?=\n)", "i", "É\n\ud800é\né") == 2


def test_the_trial_has_no_score(upper, tmp_path, model_server):
    files = {"evals/pen/prompt.md": "A pen?", "evals/pen/graders/slow.md": grader("type: regex", "(a+)+$")}
    model_server.respond = lambda seen: ENDLESS
    done = upper("run", write_plugin(tmp_path, files), "--engine", "prompt", "--model", "openai/m", "--json")
    [trial] = read_run(tmp_path / done.json["results"][0]).trials
    assert (trial.status, trial.fault, trial.measured, trial.response) == ("ERROR", "judge", False, ENDLESS)
    assert "the pattern /(a+)+$/ " in trial.error


def test_a_case_whose_pattern_is_too_slow_on_a_skills_name_is_set_aside(tmp_path):
    files = {
        "skills/other/SKILL.md": skill_text("a" * 60, "Count."),
        "evals/pen/prompt.md": "A pen?",
        "evals/pen/graders/loads.md": grader("type: tool_used\ntool: Skill\ninput_match: (a+)+$"),
    }
    assert "the pattern /(a+)+$/ " in load_suite(write_plugin(tmp_path, files)).broken_cases["pen"].message
