import json

import pytest

from tests.support.files import write_files
from upper.suite.load import InvalidSuite, find_suite, load_suite
from upper.suite.patterns import compile_pattern

TRIGGERS = [{"query": "Greet me", "should_trigger": True}, {"query": "Add 2", "should_trigger": False}]


@pytest.mark.parametrize(
    ("value", "case_id"),
    [
        ({"skill_name": "demo", "evals": [{"id": 0.0, "prompt": "Hi", "expectations": ["Greets"]}]}, "case-0"),
        ({"cases": [{"id": "a/b", "prompt": "Hi", "assertions": [{"id": "x", "description": "Greets"}]}]}, "a-b"),
        ([{"name": "Say hi", "task": "Hi", "assertions": [{"text": "Greets", "trap": "Waves"}]}], "Say-hi"),
        ({"id": "one", "question": "Hi", "expected_behavior": ["Greets"]}, "one"),
        ([{"input": "Hi", "assertions": [{"name": "n", "expect": "yes", "criteria": "Greets"}]}], "case-1"),
    ],
)
def test_shapes(load_json, value, case_id):
    suite = load_json(value)
    (case,) = suite.cases
    (judge,) = case.judges
    assert (case.id, case.prompt, judge.criteria, judge.pass_threshold) == (case_id, "Hi", ["Greets"], 1)
    assert suite.problems == []


def test_an_expected_output_alone_is_the_criterion(load_json):
    alone, beside = load_json(
        [{"prompt": "Hi", "expected_output": "Hello", "expectations": more} for more in ([], ["x"])]
    ).cases
    assert "Hello" in alone.judges[0].criteria[0]
    assert (beside.judges[0].criteria, beside.judges[0].reference) == (["x"], "Hello")


@pytest.mark.parametrize(
    ("assertion", "good", "bad"),
    [
        ("contains 'a.b'", "x A.B", "axb"),
        ("does not contain 'error'", "fine", "Error"),
        ("contains '1000' or contains '1,000'", "1,000", "100"),
        ("starts with '{'", " {}", "a {"),
        ("ends with '}'", "{}\n", "} a"),
        ("has at least 3 lines", "a\nb\nc", "a\nb\n"),
        (r"matches regex /n:\s*2/", "n: 2", "n: 3"),
    ],
)
def test_shorthand_assertions_need_no_model(load_json, assertion, good, bad):
    (rule,) = load_json([{"prompt": "Hi", "assertions": [assertion]}]).cases[0].judges[0].success

    def holds(reply):
        return any(compile_pattern(pattern).search(reply) for pattern in rule.all + rule.any + rule.none) != bool(
            rule.none
        )

    assert holds(good) and not holds(bad)


def judge_of(load_json, assertion):
    (judge,) = load_json([{"prompt": "Hi", "assertions": [assertion]}]).cases[0].judges
    return judge


@pytest.mark.parametrize("operand", [{"text": "TODO"}, {"text": "Leaves nothing open", "value": "TODO"}])
def test_a_typed_assertion_keeps_its_negation(load_json, operand):
    (rule,) = judge_of(load_json, {"type": "not_contains", **operand}).success
    assert (rule.all, rule.none) == ([], ["TODO"])


@pytest.mark.parametrize(
    ("kind", "text", "criterion"),
    [
        ("not_contains", "Any open task", "A check of the type `not_contains`: Any open task"),
        ("not-equals", "42", "A check of the type `not_equals`: 42"),
        ("qualitative", "Polite", "Polite"),
    ],
)
def test_the_judge_is_told_a_type_that_changes_the_meaning(load_json, kind, text, criterion):
    assert judge_of(load_json, {"type": kind, "text": text}).criteria == [criterion]


def test_lists_of_expect_count_at_the_top_of_a_case(load_json):
    suite = load_json([{"prompt": "Hi", "must_contain": ["a"], "must_not_contain": "b", "expect": {"exit_code": 0}}])
    expect = suite.cases[0].expect
    assert (expect.must_contain, expect.must_not_contain, expect.exit_code, suite.problems) == (["a"], ["b"], 0, [])


def test_another_tools_key_beside_a_check_is_only_a_warning(load_json):
    suite = load_json([{"prompt": "Hi", "expectations": ["x"], "success": "A greeting"}])
    assert (len(suite.cases), [problem.severity for problem in suite.problems]) == (1, ["warning"])


def test_input_files(load_json):
    files = ["files/a.csv", "evals/project", "SKILL.md", {"path": "./b.txt", "content": "b"}]
    stored = {"evals/files/a.csv": "a", "evals/project/src/c.py": "c"}
    (case,) = load_json([{"prompt": "Sum a.csv", "files": files, "expectations": ["x"]}], stored).cases
    assert case.context.files == {"files/a.csv": b"a", "a.csv": b"a", "src/c.py": b"c", "b.txt": b"b"}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"expectaions": ["x"]}, "did you mean `expectations`"),
        ({"files": ["gone.txt"]}, "no file `gone.txt`"),
        ({"files": ["../outside.txt"]}, "leaves the workspace"),
        ({"should_trigger": "maybe"}, "true or false"),
        ({"prompt": ["a"]}, "takes text"),
        ({"output_contains": ["a"]}, "has no other check"),
        ({"must_contain": ["a"], "expect": {"must_contain": ["b"]}}, "not both"),
    ],
)
def test_one_broken_case_leaves_the_rest(load_json, entry, message):
    suite = load_json([{"prompt": "Hi", "expectations": ["x"]}, {"prompt": "Hi", **entry}])
    assert [case.id for case in suite.cases] == ["case-1"]
    assert message in suite.broken_cases["case-2"].message
    assert suite.broken_cases["case-2"].line in (9, 10, 11)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ('[\n{"prompt": "a"}\n{}]', 3, "invalid JSON"),
        ('{"evals": [],\n"evals": []}', 2, "duplicate key"),
        ('{"skill_name": "x",\n"evls": [{}]}', 2, "did you mean `evals`"),
        ('[\n// note\n{"prompt": "a"}]', 2, "no comments"),
        ('[{"prompt": "a",}]', 1, "comma"),
        ('{"evals": []}', 1, "no cases"),
        pytest.param("[" * 100_000, 1, "nested deeper", id="deep"),
    ],
)
def test_unusable_files(root, text, line, message):
    with pytest.raises(InvalidSuite, match=message) as raised:
        load_suite(write_files(root, {"evals/evals.json": text}))
    assert raised.value.line == line


def test_a_trigger_set_is_a_suite_alone_and_more_cases_beside_one(load_json, load_yaml, root):
    alone = load_json({"queries": TRIGGERS}, path="evals/triggers.json")
    assert [(case.id, case.should_trigger) for case in alone.cases] == [("triggers-1", True), ("triggers-2", False)]
    ignored = {"evals/evals.json": json.dumps([{"prompt": "Hi"}])}
    _, trigger, _ = load_yaml(main="  defaults: {max_turns: 2, expect: {must_contain: [x]}}", files=ignored).cases
    assert (trigger.max_turns, trigger.has_checks) == (2, False)
    assert load_suite(root, root / "evals/triggers.json").cases == alone.cases


def test_corpus(corpus):
    roots = [path.parent for path in corpus.glob("*/*/*/SKILL.md") if find_suite(path.parent)]
    suites = {root.name: load_suite(root) for root in roots}
    problems = [problem for suite in suites.values() for problem in suite.problems]
    missing_scripts = [problem for problem in problems if "`judge.script_path`: there is no file" in problem.message]
    not_run = [problem for problem in problems if "holds other cases" in problem.message]
    assert (len(suites), len(problems), len(missing_scripts), len(not_run)) == (24, 9, 6, 3)
    triggers = [case.should_trigger for case in suites["it-system-skill-distiller"].cases]
    assert triggers == [True, True, False, False, False, None, None, None]
    assert not suites["diataxis-docs-skill"].owns("references/template-map.md")
