import json

import pytest

from tests.support.files import commit_all, write_files
from tests.support.skills import write_skill
from upper.skill.find import find_skill
from upper.skill.snapshot import Snapshot
from upper.suite.load import load_suite

GOOD = json.dumps([{"id": 1, "name": "[bold]\x1b[2Jhi", "prompt": "Hi", "expected_output": "Hello\nthere"}])
TRIGGERS = json.dumps([{"prompt": "Hi", "should_trigger": True}])


@pytest.fixture
def catalogue(tmp_path):
    files = {f"{name}/SKILL.md": f"---\nname: {name}\ndescription: d\n---\n" for name in ("bad", "bare", "good")}
    files |= {"good/evals/evals.json": GOOD, "bad/evals/eval.yaml": "engin: {name: codex}\ncases: {files: 3}"}
    return write_files(tmp_path / "skills", files)


@pytest.mark.parametrize(("name", "code"), [("good", 0), ("bad", 1), ("bare", 2), ("gone", 2)])
def test_exit_codes(upper, catalogue, name, code):
    outcome = upper("validate", catalogue / name, "--json")
    assert outcome.code == upper("validate", catalogue / name).code == code
    assert "error" in outcome.json if code == 2 else outcome.json["valid"] is (code == 0)


def test_one_broken_skill_does_not_stop_a_tree(upper, catalogue):
    found = upper("validate", catalogue, "--json").json
    assert (found["valid"], found["cases"], found["without_suite"]) == (False, 1, [str(catalogue / "bare")])
    assert [(problem["line"], problem["severity"]) for problem in found["problems"]] == [(1, "error"), (2, "error")]
    assert "1 of 2 suites are valid" in upper("validate", catalogue).out
    assert upper("validate", catalogue / "good", catalogue / "bare").code == 1


def test_changed_since(upper, catalogue):
    commit_all(catalogue)
    assert upper("validate", catalogue, "--changed-since", "HEAD").out == "No skill has changed.\n"
    write_files(catalogue, {"good/notes.md": "new"})
    found = upper("validate", catalogue, "--changed-since", "HEAD", "--json").json
    assert [skill["skill"] for skill in found["skills"]] == ["good"]


def test_list_cases_shows_text_as_text(upper, catalogue):
    assert upper("list-cases", catalogue / "good").out.startswith("case-1  functional_test  [bold]hi\n")
    assert upper("list-cases", catalogue / "good", "--json").json["cases"][0]["prompt"] == "Hi"


@pytest.mark.parametrize("text", [GOOD, TRIGGERS], ids=["cases", "triggers"])
@pytest.mark.parametrize("output", [None, "good/other", "apart/evals"])
def test_import_keeps_the_meaning_and_never_overwrites(upper, catalogue, text, output):
    root = write_files(catalogue / "good", {"evals/evals.json": text})
    before = load_suite(root)
    arguments = ["import", root / "evals/evals.json", *(["--output", catalogue / output] if output else [])]
    location = find_skill(catalogue / upper(*arguments, "--json").json["path"])
    after = load_suite(location.root, location.suite_file)
    assert (location.root, after.format, after.problems, after.settings) == (root, "skill-up", [], before.settings)
    assert [case.model_dump(exclude={"file", "line"}) for case in after.cases] == [
        case.model_dump(exclude={"file", "line"}) for case in before.cases
    ]
    files = Snapshot.read(catalogue)
    again = upper(*arguments)
    assert (again.code, Snapshot.read(catalogue)) == (2, files)
    assert "nothing was written" in again.err


def test_import_refuses_to_drop_a_broken_case(upper, catalogue):
    root = write_files(catalogue / "bare", {"evals.json": '[{"prompt": "Hi", "files": ["gone"]}]'})
    assert upper("import", root / "evals.json").code == 2
    assert not (root / "evals").exists()


def test_import_hides_no_other_suite(upper, catalogue):
    root = write_files(catalogue / "good", {"evals/triggers.json": TRIGGERS})
    ids, before = [case.id for case in load_suite(root).cases], Snapshot.read(root)
    refused = upper("import", root / "evals/triggers.json", "--json")
    assert (refused.code, Snapshot.read(root)) == (2, before)
    assert refused.json["error"]["file"].endswith("evals/evals.json")
    assert upper("import", root / "evals/triggers.json", "--output", root / "other").code == 0
    assert upper("import", root / "evals/evals.json").code == 0
    assert [case.id for case in load_suite(root).cases] == ids


@pytest.mark.parametrize(("name", "warnings"), [("delete", 1), ("mcp__gh__delete", 0)])
def test_validate_warns_of_a_mocked_tools_bare_name(upper, tmp_path, name, warnings):
    case = {"input": {"prompt": "Go."}, "judge": {"type": "rule_based", "failure": [{"tool_called": {"name": name}}]}}
    servers = [{"name": "gh", "mode": "mocked", "config_ref": "evals/gh.yaml"}]
    suite, files = (
        {"engine": {"name": "builtin"}, "mcp": {"servers": servers}},
        {"evals/gh.yaml": "tools: {delete: {response: ok}}"},
    )
    skill = write_skill(tmp_path / "greet", cases={"a": case}, suite=suite, files=files)
    problems = upper("validate", skill, "--json").json["problems"]
    assert ["write `mcp__gh__delete`" in problem["message"] for problem in problems] == [True] * warnings
