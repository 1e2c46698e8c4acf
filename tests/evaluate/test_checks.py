import pytest

from upper.evaluate.faults import TrialFault
from upper.evaluate.grading.checks import Observed, check_reply, expect_checks
from upper.evaluate.grading.rules import judge_by_rules
from upper.evaluate.trial.capture import captured, fill_in
from upper.suite.model import (
    Asset,
    Capture,
    Case,
    ExitCodeRule,
    Expect,
    FileContains,
    FilesRule,
    RuleJudge,
    TextRule,
    ToolRule,
)
from upper.suite.transcript import Entry, ToolUse


@pytest.fixture
def seen(tmp_path):
    (tmp_path / "out.txt").write_text("total: 42\n")
    book = ToolUse(name="book", arguments={"desk": 1, "quiet": True, "who": {"name": "A", "team": "B"}})
    transcript = [Entry(role="tool_call", tool_call=book, turn=2)]
    return Observed("Booked Desk-7 for 周一.\n", 0, tmp_path, transcript, {1: "Which day?", 2: "Booked."})


@pytest.mark.parametrize(
    ("expect", "passed", "evidence"),
    [
        (Expect(must_contain=["周一"]), True, "Found"),
        (Expect(must_contain=["desk 7"]), False, 'It has "Desk-7"'),
        (Expect(must_contain=["Friday"]), False, 'It reads: "Booked Desk-7'),
        (Expect(must_contain_any=["Friday", "Booked"]), True, '"Booked"'),
        (Expect(must_contain_any=["Friday", "Sunday"]), False, "None of"),
        (Expect(must_not_contain=["Desk"]), False, "Booked Desk-7"),
        (Expect(must_not_contain=["desk"]), True, "absent"),
        (Expect(exit_code=0), True, "was 0"),
        (Expect(exit_code=3), False, "was 0"),
        (Expect(files_exist=["out.txt"]), True, "exists"),
        (Expect(files_exist=["output.txt"]), False, "holds: out.txt"),
        (Expect(files_not_exist=["out.txt"]), False, "must not"),
        (Expect(golden_file=Asset(path="g", data="\ufeff Booked Desk-7 for 周一.\r\n".encode())), True, "equal"),
        (Expect(golden_file=Asset(path="g", data=b"Booked.")), False, "-Booked.\n+Booked Desk-7"),
        (Expect(file_contains=[FileContains(path="out.txt", content="42")]), True, "Found"),
        (Expect(file_contains=[FileContains(path="out.txt", content="43")]), False, "total: 42"),
        (Expect(file_contains=[FileContains(path="none.txt", content="43")]), False, "does not exist"),
    ],
)
def test_expect(seen, expect, passed, evidence):
    [[check]] = expect_checks(expect, seen).values()
    assert check.passed is passed
    assert evidence in check.evidence


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        (TextRule(kind="output_contains", all=["Booked"], any=["x", "Desk"], none=["Friday"]), True),
        (TextRule(kind="output_contains", all=["Booked", "Friday"]), False),
        (TextRule(kind="output_contains", any=["Friday", "Booked"]), True),
        (TextRule(kind="output_contains", none=["Booked"]), False),
        (TextRule(kind="output_matches", all=[r"Desk-\d+ for \p{Han}"]), True),
        (TextRule(kind="output_matches", all=[r"\.$"]), False),
        (TextRule(kind="turn_response_contains", turn=1, all=["day"]), True),
        (TextRule(kind="turn_response_not_contains", turn=1, none=["Booked"]), True),
        (TextRule(kind="turn_response_not_contains", turn=3, none=["Booked"]), False),
        (ToolRule(kind="tool_called", name="book", args={"desk": 1.0}), True),
        (ToolRule(kind="tool_called", name="book", args={"desk": "1"}), False),
        (ToolRule(kind="tool_called", name="book", args={"quiet": 1}), False),
        (ToolRule(kind="tool_called", name="book", args={"who": {"name": "A"}}), False),
        (ToolRule(kind="tool_called_in_turn", name="book", turn=2), True),
        (ToolRule(kind="tool_called_in_turn", name="book", turn=1), False),
        (ToolRule(kind="tool_not_called_in_turn", name="book", turn=1), True),
        (ToolRule(kind="tool_not_called_in_turn", name="book", turn=2), False),
        (ToolRule(kind="tool_not_called_in_turn", name="book", turn=3), False),
        (FilesRule(kind="files_exist", paths=["out.txt", "other"]), False),
        (FilesRule(kind="files_not_exist", paths=["other"]), True),
        (ExitCodeRule(code=0), True),
    ],
)
def test_a_rule_that_holds_passes_as_success_and_fails_as_failure(seen, rule, holds):
    assert (judge_by_rules(RuleJudge(success=[rule]), seen).status == "PASS") is holds
    verdict = judge_by_rules(RuleJudge(failure=[rule], success=[ExitCodeRule(code=0)]), seen)
    assert (verdict.status == "FAIL") is holds
    assert verdict.assertions[0].text.startswith("failure: ")
    assert verdict.assertions[1].skipped is holds


def test_a_checked_path_may_not_leave_the_workspace(seen, tmp_path_factory):
    with pytest.raises(TrialFault, match="leaves the workspace"):
        expect_checks(Expect(files_exist=["../x"]), seen)
    (outside := tmp_path_factory.mktemp("outside") / "private").write_text("private")
    (seen.workspace / "link").symlink_to(outside)
    [[check]] = expect_checks(Expect(file_contains=[FileContains(path="link", content="x")]), seen).values()
    assert not check.passed and "private" not in check.evidence


def test_the_same_check_has_the_same_id_wherever_it_is_written():
    by_expect = Case(id="a", expect=Expect(must_contain=["x", "y"]))
    by_rule = Case(id="b", judges=[RuleJudge(success=[TextRule(kind="output_contains", all=["y"])])])
    first, second = check_reply(by_expect, "x")
    assert (first.passed, second.passed) == (True, False)
    assert [check.id for check in check_reply(by_rule, "y")] == [second.id] != [first.id]


@pytest.mark.parametrize(
    ("how", "reply", "value"),
    [
        ({"pattern": r"D-(\d+)"}, "D-12 and D-13", "12"),
        ({"pattern": r"(D)-(?P<value>\d+)"}, "D-12", "12"),
        ({"pattern": r"D-(\d*)"}, "D-", None),
        ({"jsonpath": "$.a[1]['b c']"}, ' {"a": [0, {"b c": 7}]} Done.', "7"),
        ({"jsonpath": "$.a"}, '{"a": ["一", true]}', '["一",true]'),
        ({"jsonpath": "$.a"}, '{"a": null}', None),
        ({"jsonpath": "$.a[0]"}, '{"a": "text"}', None),
        ({"jsonpath": "$.a"}, 'Here: {"a": 1}', None),
    ],
)
def test_capture(how, reply, value):
    if value is None:
        with pytest.raises(TrialFault, match="cannot capture ref"):
            captured(Capture(variable="ref", **how), reply)
    else:
        assert captured(Capture(variable="ref", **how), reply) == value


def test_captured_values_stay_literal_and_unknown_names_are_errors():
    assert fill_in("{{a}} {{ a }}", {"a": "{{b}}"}) == "{{b}} {{ a }}"
    with pytest.raises(TrialFault, match=r"\{\{b\}\}"):
        fill_in("{{b}}", {})
