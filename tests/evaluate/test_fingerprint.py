"""Stored trials are found by these hashes. They come from the release of format 1, and must never change."""

import pytest

from upper.evaluate.grading.choice import AgentGrader, GraderChoice, ModelGrader
from upper.evaluate.request import TrialRequest
from upper.skill.snapshot import File, Snapshot
from upper.suite import model as m

FILES = Snapshot({"SKILL.md": File(b"Say hello.\n"), "run.sh": File(b"echo\n", executable=True)})
ASSET = m.Asset(path="evals/a.txt", data=b"a")
LOCAL = m.EngineConfig(name="a", custom=m.CustomEngine(transport="local", local=m.LocalTransport(command="a")))
HTTP = m.HttpTransport(url="http://127.0.0.1:1", files=[m.HttpFile(path="a")])
REMOTE = m.EngineConfig(name="b", custom=m.CustomEngine(transport="http", http=HTTP))
RULES = [
    m.TextRule(kind="output_contains", all=["a"]),
    m.ToolRule(kind="tool_called", name="a"),
    m.FilesRule(kind="files_exist", paths=["a"]),
    m.ExitCodeRule(code=0),
]
EVERY_PART = m.Case(
    id="every-part",
    turns=[m.Turn(content="a", post_condition=m.PostCondition(), capture=[m.Capture(variable="a")])],
    context=m.Context(repo_fixture=FILES, git=m.GitContext(apply_diff=ASSET), files={"a": b"a"}),
    expect=m.Expect(golden_file=ASSET, file_contains=[m.FileContains(path="a", content="a")]),
    judges=[
        m.RuleJudge(success=RULES),
        m.ScriptJudge(script=ASSET, metrics=[m.Metric(id="a")]),
        m.AgentJudge(criteria=["a"], engine=REMOTE),
    ],
    mcp_servers=[m.McpServer(name="a", mode="mocked", tools=[m.MockTool(name="a")])],
)
PLAIN = m.Case(id="plain", prompt="Hi", expect=m.Expect(must_contain=["hello"]))


def fingerprint(case, grader=None):
    return TrialRequest(
        case=case,
        engine=LOCAL,
        configuration="with_skill",
        skill_name="greet",
        files=FILES,
        needed={"other": FILES},
        settings=m.Settings(simulator=m.Simulator(provider="a", model="a", protocol="openai")),
        choice=GraderChoice(LOCAL, fixer="openai/a"),
        graders={(None, "", False): grader} if grader else {},
    ).fingerprint


@pytest.mark.parametrize(
    ("case", "grader", "released"),
    [
        (PLAIN, None, "6e35916269c7bac62dc8"),
        (EVERY_PART, None, "e50c723a9ec61c8cd401"),
        (EVERY_PART, ModelGrader("openai/a", "http://127.0.0.1:1"), "f6689d2528aaed5ebf20"),
        (EVERY_PART, AgentGrader(REMOTE), "7e51a13976b33ec98736"),
    ],
    ids=["plain", "every part", "model judge", "agent judge"],
)
def test_a_released_fingerprint_stays(case, grader, released):
    assert fingerprint(case, grader) == released


def test_a_later_field_counts_only_where_it_is_set(monkeypatch):
    from upper.evaluate import fingerprint as hashing

    class LaterCase(m.Case):
        hint: str = ""

    monkeypatch.setitem(hashing._FORMAT_1_FIELDS, LaterCase, hashing._FORMAT_1_FIELDS[m.Case])

    assert fingerprint(LaterCase(**dict(PLAIN))) == fingerprint(PLAIN)
    assert fingerprint(LaterCase(**dict(PLAIN), hint="a")) != fingerprint(PLAIN)
