"""Suites that are kept outside the skill's folder."""

import json

import pytest

from tests.support.files import commit_all, git, write_files
from tests.support.plugins import follows_the_skill, skill_text
from tests.support.repairs import FIXER, edits, script_fixer
from upper.skill.find import find_skills
from upper.skill.snapshot import Snapshot
from upper.suite.convert import import_suite
from upper.suite.extend import add_cases
from upper.suite.load import load_suite
from upper.suite.model import Case, Expect

ENGINE = ("--engine", "builtin", "--model", "openai/m")
CASE = {"prompt": "How much is a pen?", "assertions": [{"type": "regex", "pattern": "EUR"}]}


def repository(root, path, suite):
    skills = {f"skills/{name}/SKILL.md": skill_text(name, "Give prices in USD.") for name in ("price", "stock")}
    commit_all(write_files(root, {**skills, path: json.dumps(suite)}))
    return root / "skills/price"


@pytest.mark.parametrize(
    ("path", "suite"),
    [
        ("evals/evals.json", {"skill_name": "price", "evals": [CASE]}),
        ("testing/price/evals/evals.json", [CASE]),
        ("tests/price/evals.json", [CASE]),
        ("evals/price/evals.json", [CASE]),
    ],
)
def test_it_is_found_from_the_skill_and_the_skill_from_it(upper, tmp_path, path, suite):
    skill = repository(tmp_path, path, suite)
    for named in (skill, tmp_path / path, (tmp_path / path).parent, tmp_path):
        found = upper("validate", named, "--json").json
        assert ([each["skill"] for each in found["skills"]], found["cases"], found["problems"]) == (["price"], 1, [])


def test_a_suite_that_names_no_skill_is_not_guessed_at(upper, tmp_path, monkeypatch):
    skill = repository(tmp_path, "evals/evals.json", [CASE])
    for named in (skill, tmp_path / "evals/evals.json"):
        outcome = upper("validate", named)
        assert (outcome.code, "skill_name" in outcome.err) == (2, True)
    monkeypatch.chdir(skill)
    assert upper("validate", tmp_path / "evals/evals.json", "--json").json["cases"] == 1
    (tmp_path / "skills/stock/SKILL.md").unlink()
    assert len(load_suite(skill).cases) == 1


def test_its_files_and_triggers_lie_beside_it(tmp_path):
    skill = repository(tmp_path, "testing/price/evals/evals.json", [{**CASE, "files": ["evals/files/a.csv"]}])
    triggers = json.dumps([{"query": "Price?", "should_trigger": True}])
    write_files(tmp_path, {"testing/price/evals/files/a.csv": "pen", "testing/price/trigger-eval.json": triggers})
    graded, trigger = load_suite(skill).cases
    assert (graded.context.files, trigger.should_trigger) == ({"evals/files/a.csv": b"pen"}, True)


def test_new_cases_join_it_and_do_not_hide_it(tmp_path):
    skill = repository(tmp_path, "testing/price/evals.json", [CASE])
    for name in ("one", "two"):
        case = Case(id=name, prompt="And ink?", expect=Expect(must_contain=["EUR"]))
        add_cases(Snapshot.read(skill), load_suite(skill), "price", [case]).write(skill)
    suite = load_suite(skill)
    assert ([case.id for case in suite.cases], suite.problems) == (["case-1", "one", "two"], [])


def test_it_can_be_converted_where_it_is(tmp_path):
    skill = repository(tmp_path, "evals/evals.json", {"skill_name": "price", "evals": [CASE]})
    import_suite(tmp_path / "evals/evals.json")
    suite = load_suite(skill)
    assert (suite.file, len(suite.cases), suite.problems) == ("../../evals/eval.yaml", 1, [])


def test_a_change_to_it_counts_as_a_change_to_the_skill(tmp_path):
    skill = repository(tmp_path, "testing/price/evals.json", [CASE])
    write_files(tmp_path, {"testing/price/evals.json": json.dumps([CASE, CASE])})
    assert [found.root for found in find_skills([tmp_path], "HEAD")] == [skill]


def test_fix_repairs_the_skill_against_it(upper, tmp_path, model_server):
    skill = repository(tmp_path, "testing/price/evals/evals.json", [CASE, {**CASE, "prompt": "And ink?"}])
    script_fixer(model_server, edits("USD", "EUR"), otherwise=follows_the_skill)
    assert upper("run", skill, *ENGINE).code == 1
    outcome = upper("fix", tmp_path / "testing/price/evals/evals.json", *ENGINE, *FIXER, "--json")
    assert (outcome.code, outcome.json["skills"][0]["status"]) == (0, "passed"), outcome.out
    assert git(tmp_path, "diff", "--name-only", "main", "upper/price-1") == "skills/price/SKILL.md"
    assert upper("apply", skill).code == 0
    assert upper("run", skill, *ENGINE).code == 0


def test_a_suite_with_an_old_name_of_the_skill_is_pointed_out(upper, tmp_path):
    skill = repository(tmp_path, "evals/evals.json", {"skill_name": "prices", "evals": [CASE]})
    assert "`skill_name` is price" in " ".join(upper("validate", skill).err.split())
