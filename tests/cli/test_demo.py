import tempfile
from pathlib import Path

import pytest

from tests.support.files import git
from upper.suite.load import load_suite
from upper.system.bundled import bundled

RULE = 'The reply must contain "fix:".'


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


@pytest.fixture
def small_model(model_server, monkeypatch, scratch):
    """Writes a rule when asked for one, and follows it once it is in the skill."""

    def respond(seen):
        if "the reply contains `fix:`" in seen.text:
            return {"rule": "The reply must contain `fix:`"}
        return ("fix: " if RULE in seen.system else "") + "cart, login and search"

    monkeypatch.setenv("UPPER_FIXER_STYLE", "narrow")
    model_server.respond = respond
    return model_server


def test_the_repair_is_on_a_branch_of_a_repository_that_stays(upper, small_model):
    (Path.home() / ".gitconfig").write_text("[commit]\n\tgpgsign = true\n")
    outcome = upper("demo", "--fixer", "openai/m", "--json")
    shown = outcome.json
    assert (outcome.code, shown["status"], shown["skills"][0]["before"]["passed"]) == (0, "passed", 0)
    assert f"+- {RULE}" in shown["diff"]
    assert RULE in git(shown["path"], "show", f"{shown['branch']}:commit-message/SKILL.md")
    assert git(shown["path"], "status", "--porcelain") == ""


def test_the_terminal_shows_the_branch_and_its_diff(upper, small_model):
    _, after = upper("demo", "--fixer", "openai/m").out.split("On the branch upper/commit-message-1:")
    assert f"+- {RULE}" in after


def test_a_failed_repair_exits_1(upper, small_model):
    small_model.respond = lambda seen: {"rule": "Be very careful."}
    outcome = upper("demo", "--fixer", "openai/m", "--json")
    assert (outcome.code, outcome.json["status"], outcome.json["diff"]) == (1, "blocked", "")


def test_without_the_extra_it_says_how_to_install_it_and_uses_no_paid_model(upper, model_server, monkeypatch, scratch):
    monkeypatch.setenv("UPPER_FIXER", "openai/m")
    monkeypatch.setattr("upper.models.embedded.has_runtime", lambda: False)
    outcome = upper("demo")
    assert outcome.code == 2
    assert "install" in outcome.err
    assert "[local]" in outcome.err
    assert (model_server.requests, list(scratch.iterdir())) == ([], [])


@pytest.mark.parametrize("name", ["commit-message", "invoice-total", "release-notes", "oncall-handoff"])
def test_the_broken_examples_have_sound_suites(name):
    suite = load_suite(bundled(f"examples/{name}"))
    assert (len(suite.cases), suite.problems) == (3, [])
