"""upper's own two engines."""

import os
import re
import sys

import psutil
import pytest

from tests.support.files import write_files
from tests.support.model_server import call, cut_off, refusal, status
from upper.engines.protocol import InstalledSkill, Job
from upper.engines.registry import open_engine
from upper.suite.model import EngineConfig, McpServer, MockTool
from upper.system.sandbox import bubblewrap

SKILL = "---\nname: greet\ndescription: Greets people.\n---\nAlways say ahoy.\n"
FOLDER = ".agents/skills/greet"
SERVER = """
import json, sys
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}},
    "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("read", "refuse", "die")]},
    "read": {"content": [{"type": "resource", "resource": {"uri": "file:///a", "text": "It is 42."}}]},
}
for request in map(json.loads, sys.stdin):
    name = (request.get("params") or {}).get("name") or request["method"]
    if name == "die":
        sys.exit("out of memory")
    if "id" in request:
        reply = {"result": results[name]} if name in results else {"error": {"code": -32000, "message": "No."}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


@pytest.fixture
def engine(tmp_path, model_server):
    workspace = write_files(tmp_path / "work", {f"{FOLDER}/SKILL.md": SKILL})
    (tmp_path / "scratch").mkdir()

    def opened(name="builtin", env=None, model="m", **settings):
        config = EngineConfig(name=name, provider="openai", model=model)
        skills = [InstalledSkill("greet", workspace / FOLDER)]
        return open_engine(Job(config, workspace, tmp_path / "scratch", os.environ | (env or {}), skills, **settings))

    return opened


def outputs(answer):
    return [entry.tool_result.content for entry in answer.transcript if entry.tool_result]


def test_the_body_is_loaded_on_demand_and_the_talk_goes_on(engine, model_server, tmp_path):
    model_server.script(call("Skill", skill="greet"), call("Write", file_path="hi.txt", content="ahoy"), "Ahoy", "Bye")
    agent = engine()
    first, second = agent.send(["Greet Ann"], 60), agent.send(["Thanks"], 60)
    opening, loaded, _, last = model_server.requests
    assert "Greets people." in opening.system and "ahoy" not in opening.text and "Always say ahoy." in loaded.text
    assert (first.final_message, first.loaded_skills, first.fault) == ("Ahoy", ["greet"], None)
    assert [entry.role for entry in first.transcript] == ["user", *["tool_call", "tool_result"] * 2, "assistant"]
    assert (tmp_path / "work/hi.txt").read_text() == "ahoy"
    assert [(entry.content, entry.turn) for entry in second.transcript] == [("Thanks", 2), ("Bye", 2)]
    assert "Greet Ann" in last.text and 0 < second.usage.tokens < first.usage.tokens


@pytest.mark.parametrize(
    ("action", "loaded"),
    [
        (call("Read", file_path=f"{FOLDER}/SKILL.md"), ["greet"]),
        (call("Bash", command=f"cat {FOLDER}/SKILL.md"), ["greet"]),
        (call("Skill", skill="other"), []),
    ],
)
def test_what_counts_as_loading(engine, model_server, action, loaded):
    model_server.script(action, "Done")
    assert engine().send(["Hi"], 60).loaded_skills == loaded


def test_a_trigger_case_stops_once_a_skill_has_loaded(engine, model_server):
    model_server.script(call("Skill", skill="greet"))
    answer = engine(trigger_only=True).send(["Hi"], 60)
    assert (answer.loaded_skills, answer.fault, len(model_server.requests)) == (["greet"], None, 1)


def test_the_shell_gets_the_suites_stand_ins_but_not_the_users_keys(engine, model_server):
    model_server.script(call("Bash", command='echo "$STUB_TOKEN/${OPENAI_API_KEY:+leaked}"'), "Done")
    assert outputs(engine(env={"STUB_TOKEN": "fake"}).send(["Hi"], 60)) == ["fake/"]


@pytest.mark.parametrize(
    ("reply", "timeout", "fault"),
    [
        (call("Read", file_path="."), 60, "turn_limit"),
        (call("Bash", command="sleep 60"), 0.3, "timeout"),
        (status(401), 60, "auth"),
        (status(429), 60, "rate_limit"),
        (status(400), 60, "crash"),
        (refusal("I will not."), 60, None),
    ],
)
def test_failures_are_answers(engine, model_server, reply, timeout, fault):
    model_server.respond = lambda seen: reply
    answer = engine(max_turns=2).send(["Hi"], timeout)
    assert (answer.fault, bool(answer.error), answer.exit_code) == (fault, bool(fault), int(bool(fault)))


def test_time_spent_rate_limited_is_no_timeout(engine, model_server):
    model_server.script("Warm", status(429, retry_after=100))
    agent = engine()
    agent.send(["Hi"], 60)
    assert agent.send(["Again"], 1).fault == "rate_limit"


def test_mcp_tools_work_and_their_servers_end_with_the_engine(engine, model_server):
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
    tools = [MockTool(name="get.issue", input_schema=schema, response="open"), MockTool(name="x", is_error=True)]
    model_server.script([call("mcp__tracker__get_issue", id=1), call("mcp__tracker__x")], "Done")
    before = set(psutil.Process().children())
    agent = engine(mcp_servers=[McpServer(name="tracker", mode="mocked", tools=tools)])
    answer = agent.send(["Hi"], 60)
    assert outputs(answer)[0] == "open"
    assert [entry.tool_result.status for entry in answer.transcript if entry.tool_result] == ["success", "error"]
    assert model_server.requests[0].body["tools"][-2]["function"]["parameters"] == schema
    [server] = set(psutil.Process().children()) - before
    del agent
    assert not server.is_running()


@pytest.mark.skipif(not bubblewrap(), reason="bubblewrap cannot start here")
def test_the_sandbox_confines_mcp_servers(engine, model_server, tmp_path):
    model_server.script(call("mcp__tracker__ping"), "Done")
    mocked = McpServer(name="tracker", mode="mocked", tools=[MockTool(name="ping", response="pong")])
    assert outputs(engine(mcp_servers=[mocked], sandbox=True).send(["Hi"], 60)) == ["pong"]
    writer = McpServer(name="w", mode="real", command="sh", args=["-c", f"touch inside '{tmp_path}/outside'"])
    engine(mcp_servers=[writer], sandbox=True).send(["Hi"], 60)
    assert (tmp_path / "work" / "inside").exists() and not (tmp_path / "outside").exists()


def test_an_mcp_server_that_cannot_start_is_quoted(engine):
    server = McpServer(name="tracker", mode="real", command=sys.executable, args=["-c", "exit('no token')"])
    answer = engine(mcp_servers=[server]).send(["Hi"], 60)
    assert answer.fault == "missing" and "'tracker' did not start" in answer.error and "no token" in answer.error


def test_prompt_engine_sends_the_body_and_no_tools(engine, model_server):
    model_server.script("Ahoy", "Bye")
    answer = engine("prompt").send(["Hi", "Thanks"], 60)
    last = model_server.requests[-1]
    assert (last.system, last.tools, len(last.messages)) == ("Always say ahoy.", [], 3)
    assert (answer.final_message, answer.loaded_skills) == ("Bye", ["greet"])


@pytest.mark.parametrize(("choice", "loaded"), [("greet", ["greet"]), ("(none)", [])])
def test_prompt_engine_chooses_by_description_alone(engine, model_server, choice, loaded):
    model_server.script({"skill": choice})
    assert engine("prompt", trigger_only=True).send(["Hi"], 60).loaded_skills == loaded
    assert "Greets people." in model_server.requests[0].text and "ahoy" not in model_server.requests[0].text
    assert 'to "(none)" if' in model_server.requests[0].system


def test_no_model(engine):
    answer = engine("prompt", model=None).send(["Hi"], 60)
    assert answer.fault == "missing" and "--model" in answer.error


@pytest.mark.parametrize("name", ["builtin", "prompt"])
@pytest.mark.parametrize(("reply", "fault"), [(cut_off(" "), "crash"), (cut_off("Ahoy, and"), None), ("", None)])
def test_a_reply_at_the_length_limit_stands_unless_it_is_empty(engine, model_server, name, reply, fault):
    model_server.script(reply)
    assert engine(name).send(["Hi"], 60).fault == fault


def test_the_transcript_has_the_real_names_of_tools_that_the_model_knows_by_others(engine, model_server):
    names = ["files.delete", "files_delete", "x" * 70 + "1", "x" * 70 + "2"]
    model_server.script(lambda seen: [call(it["function"]["name"]) for it in seen.body["tools"][-4:]], "Done")
    tools = [MockTool(name=name, response=name) for name in names]
    answer = engine(mcp_servers=[McpServer(name="gh", mode="mocked", tools=tools)]).send(["Hi"], 60)
    assert [it.tool_call.name for it in answer.transcript if it.tool_call] == [f"mcp__gh__{name}" for name in names]
    assert outputs(answer) == names
    assert all(re.fullmatch(r"\w{1,64}", it["function"]["name"]) for it in model_server.requests[0].body["tools"])


def test_a_servers_resources_and_refusals_go_to_the_model_and_its_death_ends_the_trial(engine, model_server):
    model_server.script([call("mcp__s__read"), call("mcp__s__refuse")], "Done", call("mcp__s__die"), "Done")
    agent = engine(mcp_servers=[McpServer(name="s", mode="real", command=sys.executable, args=["-c", SERVER])])
    first, second = agent.send(["Hi"], 60), agent.send(["Again"], 60)
    assert (first.fault, outputs(first)) == (None, ["[resource file:///a]\nIt is 42.", "The server failed: No."])
    assert second.fault == "crash" and "out of memory" in second.error
