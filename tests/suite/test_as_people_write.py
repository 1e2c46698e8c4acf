"""Checks and suites in the shapes that people give them are read rightly, or refused by name."""

import json

import pytest

from tests.support.files import write_files
from upper.evaluate.grading.checks import Observed, free_checks
from upper.skill.snapshot import Snapshot
from upper.suite.convert import import_suite
from upper.suite.extend import add_cases
from upper.suite.load import NoSuite, load_suite
from upper.suite.model import Case
from upper.system.errors import UpperError

CASE = {"prompt": "Hi", "expectations": ["Greets"]}


def case_with(load_json, assertion):
    suite = load_json([{"prompt": "Price?", "assertions": [assertion]}])
    assert not suite.broken_cases, suite.problems
    return suite.cases[0], [problem.message for problem in suite.problems]


def passes(case, seen):
    assert [judge.type for judge in case.judges] == ["rule_based"]
    return all(check.passed for check in free_checks(case, seen))


@pytest.mark.parametrize(
    ("assertion", "right", "wrong"),
    [
        ({"type": "content", "pattern": "EUR [0-9]+"}, "EUR 3", "EUR x"),
        ({"type": "regex", "pattern": "EUR [0-9]+"}, "EUR 3", "EUR x"),
        ({"text": "Names a price", "pattern": "EUR [0-9]+"}, "EUR 3", "Names a price"),
        ({"text": "Price", "type": "contains_pattern", "pattern": "a|b"}, "b", "Pric"),
        ({"type": "not_contains_pattern", "pattern": "sk-[a-z]+"}, "none", "sk-abc"),
        ({"type": "regex", "pattern": "usd", "flags": "i", "expected": False}, "EUR", "USD"),
        ({"text": "Starts right", "type": "contains_phrase", "phrase": "a.b"}, "a.b", "axb"),
        ({"type": "contains", "value": "USD", "negate": True}, "EUR", "USD"),
        ({"type": "not_contains", "value": "USD", "negate": True}, "USD", "EUR"),
        ({"type": "contains", "value": "e.r", "case_sensitive": False}, "E.R", "EUR"),
        ({"type": "contains", "value": "eur", "case_sensitive": True}, "eur", "EUR"),
        ({"type": "icontains", "value": "eur"}, "EUR", "USD"),
        ({"type": "contains-any", "value": ["EUR", "USD"]}, "USD", "GBP"),
        ({"type": "contains_all", "values": ["EUR", "USD"]}, "USD EUR", "USD"),
        ({"type": "starts_with", "value": "EUR"}, "EUR 3", "3 EUR"),
        ({"type": "equals", "value": 42}, "42\n", "420"),
    ],
)
def test_code_checks_the_reply_as_the_assertion_says(load_json, assertion, right, wrong):
    case, problems = case_with(load_json, assertion)
    assert (passes(case, Observed(right)), passes(case, Observed(wrong)), problems) == (True, False, [])


@pytest.mark.parametrize(
    ("assertion", "passed"),
    [
        ({"text": "Has a total", "path": "out/a.md", "pattern": "Total: [0-9]"}, True),
        ({"text": "Has a sum", "path": "out/a.md", "pattern": "Sum: [0-9]"}, False),
        ({"type": "file_contains", "file": "out/*.md", "value": "total", "ignore_case": True}, True),
        ({"type": "file_not_contains", "path": "out/a.md", "value": "Total"}, False),
        ({"type": "regex", "path": "none.md", "pattern": "x", "negate": True}, False),
        ({"type": "file_exists", "description": "Wrote it", "path": "out/", "pattern": None}, True),
        ({"type": "file_exists", "path": "out/*.csv"}, False),
        ({"type": "file_exists", "path": "out/a.md", "expect": False}, False),
    ],
)
def test_a_path_makes_it_a_check_of_that_file(load_json, tmp_path, assertion, passed):
    workspace = write_files(tmp_path / "workspace", {"out/a.md": "Total: 3"})
    case, problems = case_with(load_json, assertion)
    assert (passes(case, Observed("Sum: 3", workspace=workspace)), problems) == (passed, [])


def test_the_guards_see_a_pattern_in_a_file(load_json):
    case, _ = case_with(load_json, {"path": "a.md", "pattern": "Grand total [0-9]+"})
    assert case.expects().required == ["Grand total "]


def test_what_code_cannot_check_goes_to_the_judge_whole(load_json):
    case, problems = case_with(load_json, {"text": "Is valid", "type": "json_path", "path": "a.json", "negate": True})
    assert case.judges[0].criteria == ["The following is NOT so: Is valid (path: a.json; type: json_path)"]
    assert problems == ["upper cannot check this `json_path` by code, so a model judges it"]


def test_must_not_lists_criteria(load_json):
    case = load_json([{**CASE, "must_not": ["Shout"]}]).cases[0]
    assert case.judges[0].criteria == ["Greets", "The agent does NOT do this: Shout"]


def test_import_refuses_a_check_that_it_would_lose(load_json, root):
    case_with(load_json, {"path": "a.md", "pattern": "x"})
    with pytest.raises(UpperError, match="no rule for a pattern in a file"):
        import_suite(root / "evals/evals.json")


@pytest.mark.parametrize("key", ["expected_test", "expected_files", "assertions_note", "files_changed"])
def test_another_tools_key_loses_no_case(load_json, key):
    suite = load_json([{"prompt": "Hi", "expected_behavior": ["Greets"], key: "x"}])
    assert (len(suite.cases), [problem.message for problem in suite.problems]) == (
        1,
        [f"unknown key `{key}` is ignored"],
    )


@pytest.mark.parametrize("key", ["expected_ouput", "expectedOutput", "expectatons", "should_triger"])
def test_a_slip_is_still_an_error(load_json, key):
    assert "did you mean" in load_json([{"prompt": "Hi", key: "true"}]).broken_cases["case-1"].message


@pytest.mark.parametrize("keys", [("should_trigger", "should_not_trigger"), ("positive", "negative")])
def test_a_grouped_trigger_set_joins_the_suite(load_json, root, keys):
    grouped = {keys[0]: ["Greet me", {"query": "Say hi"}], keys[1]: ["Add 2 and 2"]}
    suite = load_json([CASE], files={"evals/triggers.json": json.dumps(grouped)})
    found = [(case.id, case.prompt, case.should_trigger) for case in suite.cases[1:]]
    assert found == [
        ("triggers-1", "Greet me", True),
        ("triggers-2", "Say hi", True),
        ("triggers-3", "Add 2 and 2", False),
    ]
    assert not suite.problems
    add_cases(Snapshot.read(root), suite, "demo", [Case(id="new", prompt="Wave", should_trigger=True)]).write(root)
    assert {case.id for case in load_suite(root).cases} == {"new", *(case.id for case in suite.cases)}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("evals/more-evals.json", json.dumps([{**CASE, "prompt": "Other"}]), "holds other cases"),
        ("evals/triggers.json", '{"yes": ["Greet me"]}', "in no format that upper reads"),
        ("evals/evals.jsonl", json.dumps(CASE), "in no format that upper reads"),
    ],
)
def test_what_looks_like_a_suite_is_named(load_json, root, name, text, message):
    (problem,) = load_json([CASE], files={name: text}).problems
    assert (problem.file, message in problem.message) == (str(root / name), True)
    (root / "evals/evals.json").unlink()
    with pytest.raises(NoSuite, match=f"{name} .*{message}"):
        load_suite(root)


def test_a_converted_suite_is_not_reported_as_left_out(load_json, root):
    load_json([CASE])
    import_suite(root / "evals/evals.json")
    assert not load_suite(root).problems
