"""`claude-cli` and `codex-cli`, with the real programs before the scripted model."""

import json

import pytest
from pydantic import BaseModel

from tests.support.documents import png
from tests.support.model_server import call, status
from upper.documents import Picture
from upper.models.protocol import Message, ModelError, Request
from upper.models.select import open_model
from upper.models.structured import ask
from upper.models.tool_loop import Tool, run_tools

pytestmark = [pytest.mark.real, pytest.mark.parametrize("name", ["claude-cli", "codex-cli/gpt-5.5"])]


class Reason(BaseModel):
    text: str
    line: int | None = None


class Verdict(BaseModel):
    passed: bool
    reasons: list[Reason] = []


def structured(**value):
    return lambda seen: call("StructuredOutput", **value) if "StructuredOutput" in seen.tools else value


def objects_in(schema):
    if isinstance(schema, dict) and schema.get("type") == "object":
        yield schema
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from objects_in(part)


def test_text_in_and_text_out(name, real_agents, tmp_path):
    (private := tmp_path / "private.txt").write_text("PRIVATE WORDS")
    real_agents.script("你好")

    reply = open_model(name).complete(Request("Be brief.", [Message(role="user", content=f"/help @{private}")]))

    (seen,) = real_agents.requests
    assert reply.message.content == "你好"
    assert reply.usage.input_tokens == len(seen.text) // 4 + 1
    assert reply.usage.cost_usd > 0
    assert "Be brief." in seen.system
    assert f"/help @{private}" in seen.text
    assert "PRIVATE WORDS" not in seen.text
    assert not {"Bash", "Read", "exec_command", "shell"} & set(seen.tools)


def test_a_judges_verdict(name, real_agents):
    real_agents.script(structured(passed=False, reasons=[{"text": "No greeting.", "line": None}]))

    assert ask(open_model(name), "Judge.", "Is it polite?", Verdict).reasons == [Reason(text="No greeting.")]

    if name.startswith("codex"):
        objects = list(objects_in(real_agents.requests[0].schema))
        assert len(objects) == 2
        assert all(o["additionalProperties"] is False and o["required"] == list(o["properties"]) for o in objects)


def test_a_picture_reaches_the_model(name, real_agents):
    real_agents.script(structured(passed=True, reasons=[]))
    picture = Picture("chart.png", "image/png", png())

    assert ask(open_model(name), "Judge.", "Is it red?", Verdict, pictures=[picture]).passed

    sent = json.dumps(real_agents.requests[0].body)
    assert "chart.png" in sent
    assert picture.base64 in sent


def test_a_free_form_schema_is_answered(name, real_agents):
    class Open(BaseModel):
        values: dict[str, int]

    real_agents.script(structured(values={"a": 1}))
    assert ask(open_model(name), "", "Count.", Open).values == {"a": 1}
    assert real_agents.requests[0].schema is None


def test_tools_are_emulated(name, real_agents):
    real_agents.script(
        structured(tool_calls=[{"name": "look", "arguments": {"text": "SKILL.md", "line": None}}], message=""),
        structured(tool_calls=[], message="It says ahoy."),
    )
    messages = [Message(role="user", content="What does it say?")]
    look = Tool("look", "Read a file.", Reason, lambda given: f"{given.text} holds ahoy")

    assert run_tools(open_model(name), "Investigate.", messages, [look], max_steps=3) == "reply"

    assert messages[-1].content == "It says ahoy."
    assert "SKILL.md holds ahoy" in json.dumps(real_agents.requests[1].body)


def test_a_refused_login_says_how_to_log_in(name, real_agents):
    real_agents.respond = lambda seen: status(401, retry_after=None)
    with pytest.raises(ModelError, match="Log in with") as raised:
        ask(open_model(name), "Judge.", "Is it polite?", Verdict)
    assert raised.value.fault == "auth"
    assert len(real_agents.requests) <= 3
