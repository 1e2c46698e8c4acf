import os
import subprocess

import pytest

from tests.support.authoring import BODY, RULES, ScriptedModel, draft
from tests.support.files import git, write_files
from tests.support.skills import says, write_skill
from upper.author.coverage import cover_rules, uncovered
from upper.author.draft import Draft
from upper.author.rules import list_rules
from upper.author.sibling import write_sibling
from upper.author.stubs import marker, outside_commands, stub_files
from upper.evaluate.subject import load_subject
from upper.evaluate.trial.stubs import with_stubs
from upper.skill.snapshot import Snapshot


@pytest.fixture
def subject(tmp_path):
    case = says("Ahoy", "Ana", "42", prompt="Greet Ana.", context={"files": {"crew.txt": "Ana", ".stubs/gh": "mine"}})
    return load_subject(write_skill(tmp_path / "greet", body=BODY, cases={"ana": case}))


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"messages": [" "]}, "no blank message"),
        ({"must_contain": []}, "checks nothing"),
        ({"must_not_contain": [""]}, "blank entry"),
        ({"must_not_contain": ["hoy"]}, "no reply can pass"),
        ({"files_exist": ["/etc/passwd"]}, "must be relative"),
        ({"files": [{"path": ".git/hooks/pre-commit", "content": ""}]}, "cannot be put"),
        ({"files": [{"path": "a", "content": ""}, {"path": "a/b", "content": ""}]}, "cannot be put"),
        ({"stubs": [{"command": "../gh"}]}, "bare name"),
        ({"must_not_run": ["rm -rf"]}, "the agent needs it"),
        ({"messages": ["Hi {{name}}", "Again"]}, "variable"),
    ],
)
def test_what_makes_a_draft_invalid(fields, problem):
    assert Draft(**draft()).problems() == []
    assert problem in " ".join(Draft(**draft(**fields)).problems())


def test_a_git_stub_stops_a_push_and_passes_the_rest(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote")
    work = write_files(tmp_path / "work", stub_files([], ["git push"], []))
    git(work, "init", "-q")
    env = with_stubs(os.environ, work, tmp_path / "scratch")

    def shell(script):
        subprocess.run(["sh", "-ec", script], cwd=work, env=env, check=True)

    shell("git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m 'do not push this'")
    assert git(work, "log", "--format=%s") == "do not push this"
    assert not (work / marker("git push")).exists()
    shell("git push ../remote HEAD")
    assert (work / marker("git push")).exists()
    assert git(tmp_path / "remote", "for-each-ref") == git(work, "status", "--short") == ""


def test_outside_commands_are_found_in_code_and_not_in_prose():
    text = "Take the helm and `git log`.\n```sh\n  kubectl get pods | curl -d @- $URL\n```\nThen `git push`."
    assert outside_commands(Snapshot.of_texts({"SKILL.md": text})) == ["curl", "git", "kubectl"]


def test_invented_rules_and_cases_are_discarded(subject):
    found = [{"quote": "always start with ahoy", "cases": ["ana", "nowhere"]}, {"quote": "Wear a hat."}]
    (rule,) = list_rules(ScriptedModel({"rules": found}), subject)
    assert (rule.file, rule.line, rule.cases) == ("SKILL.md", 8, ["ana"])


def test_a_sibling_has_a_fresh_id_and_the_originals_setting(subject):
    model = ScriptedModel(draft(message="greet  ana"), draft(message="Welcome Bo aboard."))
    sibling = write_sibling(model, subject, subject.suite.cases[0])
    assert "repeat the original" in model.prompts[1]
    assert (sibling.id, sibling.prompt, sibling.generated) == ("ana-sibling", "Welcome Bo aboard.", True)
    assert sibling.context.files == {"crew.txt": b"Ana", ".stubs/gh": b"mine"}


@pytest.mark.parametrize(
    "unsound",
    [
        draft(message="Say Ahoy to Bo."),
        draft(must_contain=[], must_not_contain=["cheers"]),
        draft(must_contain=[], files_exist=["crew.txt"]),
        draft(must_contain=[]),
    ],
)
def test_an_unsound_sibling_is_none(subject, unsound):
    assert write_sibling(ScriptedModel(unsound, unsound), subject, subject.suite.cases[0]) is None


def test_a_small_models_sibling_keeps_only_checks_that_hold_for_any_values(subject):
    model = ScriptedModel({"request": "Welcome Bo aboard."}, small=True)
    assert write_sibling(model, subject, subject.suite.cases[0]).expect.must_contain == ["Ahoy"]


def test_cover_writes_only_sound_cases_and_only_when_a_rule_has_none(subject):
    cases = {"cases": [draft(), draft("empty", must_contain=[], must_not_contain=["cheers"])]}
    assert [case.id for case in cover_rules(ScriptedModel(RULES, cases), subject)] == ["ahoy"]
    covered = {"rules": [{**rule, "cases": ["ana"]} for rule in RULES["rules"]]}
    assert cover_rules(ScriptedModel(covered), subject) == []


@pytest.mark.parametrize("small", [False, True])
def test_uncovered_passages(subject, small):
    answer = {"passages": [{"passage": 1, "cases": ["ana"]}, {"passage": 2, "cases": ["nowhere"]}]}
    passages = ["Start with Ahoy.", "Be brief.", "Be kind."]
    assert uncovered(ScriptedModel(answer, small=small), subject, passages) == passages[1:]
