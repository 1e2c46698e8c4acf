import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.support.files import write_files
from upper.skill.document import parse_yaml
from upper.skill.snapshot import Snapshot
from upper.suite.extend import add_cases
from upper.suite.load import find_suite, load_suite
from upper.suite.model import (
    AgentJudge,
    Asset,
    Capture,
    Case,
    Context,
    Expect,
    GitContext,
    McpServer,
    MockTool,
    RuleJudge,
    ScriptJudge,
    TextRule,
    ToolRule,
    Turn,
)
from upper.suite.write_yaml import dump_yaml
from upper.system.errors import UpperError

RULES = [
    TextRule(kind="output_matches", all=[r"\d+"], none=["no"]),
    TextRule(kind="turn_response_contains", any=["1.10"], turn=1),
    ToolRule(kind="tool_called_in_turn", name="t", args={"a": "1e3", "b": 2}, turn=2),
]
CASES = [
    Case(
        id="old",
        title="问候: no",
        description="Covers: rule 1\nand 2",
        prompt="# upper: generated: false\n  Hi \n",
        context=Context(files={".stubs/gh": b"#!/bin/sh\r\n", "empty": b""}, git=GitContext(init=True)),
        expect=Expect(must_contain=["no", "#1"], exit_code=0),
        generated=True,
        needs_service="GitHub: issues",
    ),
    Case(id="judged", description="d", prompt="Hi", judges=[AgentJudge(criteria=["contains 'x'"], pass_threshold=1)]),
    Case(
        id="talk",
        turns=[Turn(content="Hi", capture=[Capture(variable="v", pattern="(a)")]), Turn(content="{{v}}")],
        context=Context(repo_fixture=Snapshot.of_texts({"src/a.py": "a"})),
        timeout_seconds=7,
        mcp_servers=[McpServer(name="desk", mode="mocked", tools=[MockTool(name="t", response={"default": 1})])],
        should_trigger=True,
        judges=[
            RuleJudge(id="rules", success=RULES),
            ScriptJudge(id="script", script=Asset(path="evals/check.sh", data=b"#!/bin/sh\n")),
            AgentJudge(id="tone", criteria=["Polite"]),
        ],
    ),
    Case(id="quiet", description="Not ours", prompt="Add 2", should_trigger=False, generated=True),
]
OLD = {"evals/cases/old.yaml": "id: first\ninput: {prompt: Hi}\nexpect: {exit_code: 0}"}
BLOCK = (
    "# 说明\ncases:\n  files:\n  - evals/cases/old.yaml  # kept\n\njudge: {type: rule_based, success: [exit_code: 0]}"
)
ENTRY = {"id": 4, "task": "你好", "assertions": ["Greets"]}
SUITES = {
    "none": {},
    "block": {**OLD, "evals/eval.yaml": BLOCK},
    "utf-16": {**OLD, "evals/eval.yaml": BLOCK.replace("\n", "\r\n").encode("utf-16")},
    "flow": {**OLD, "evals/eval.yml": "# 说明\ncases: {files: ['evals/cases/old.yaml']}"},
    "json": {"evals/evals.json": json.dumps({"evals": [ENTRY]}, indent="\t", ensure_ascii=False)},
    "one line": {"evals.json": json.dumps([ENTRY])},
    "bare case": {"evals/evals.json": json.dumps(ENTRY, indent=2)},
    "triggers": {"evals.json": '[\n  {"prompt": "Hi", "should_trigger": true}\n]'},
}


def extended(root, cases):
    before = Snapshot.read(root)
    suite = load_suite(root) if find_suite(root) else None
    after = add_cases(before, suite, "demo", cases)
    after.write(root)
    return before, after, suite.cases if suite else []


def meaning(cases):
    return {case.id: case.model_copy(update={"file": "", "line": None, "tag": ""}) for case in cases}


@pytest.mark.parametrize("files", SUITES.values(), ids=SUITES)
def test_round_trip_only_inserts(root, files):
    before, after, old_cases = extended(write_files(root, files), CASES)
    suite = load_suite(root)
    assert (suite.problems, suite.settings.engine) == ([], None)
    assert meaning(suite.cases) == meaning([*old_cases, *CASES])
    for path, file in before.items():
        rest = iter(after[path].data)
        assert all(byte in rest for byte in file.data), path


def test_new_yaml_has_what_skill_up_demands_and_nothing_else(root):
    case = CASES[1].model_copy(update={"expect": Expect(must_contain_any=["a"]), "generated": True})
    _, after, _ = extended(root, [case])
    main, written = (yaml.safe_load(after.text(path)) for path in ("evals/eval.yaml", "evals/cases/judged.yaml"))
    assert (main["schema_version"], main["environment"], main["engine"]) == (
        "v1alpha1",
        {"type": "none"},
        {"name": "claude_code"},
    )
    assert list(written) == ["id", "description", "input", "judges"]
    assert written["judges"][0]["success"] == [{"output_contains": {"any": ["a"]}}]
    assert written["judges"][1]["model"].startswith("anthropic/")


def test_json_keeps_its_own_keys_and_numbers(root):
    _, after, _ = extended(write_files(root, SUITES["json"]), CASES[1:2])
    added = json.loads(after.text("evals/evals.json"))["evals"][1]
    assert (added["id"], added["task"], added["assertions"]) == (5, "Hi", [{"text": "contains 'x'"}])


@pytest.mark.parametrize("case_id", ["first", "../x"])
def test_bad_ids(root, case_id):
    with pytest.raises(UpperError, match=case_id):
        extended(write_files(root, SUITES["block"]), [Case(id=case_id, prompt="Hi")])


@given(st.text() | st.text(" \n\r\t#:-1e.'\x85\u2028\ufeff"))
def test_any_text_survives_yaml(text):
    assert parse_yaml(dump_yaml({"key": [text]})).data() == {"key": [text]}
