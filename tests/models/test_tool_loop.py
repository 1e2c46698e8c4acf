import pytest
from pydantic import BaseModel

from tests.support.model_server import API_KEY, call, cut_off
from tests.support.model_wire import Call
from upper.models.emulated_tools import with_emulated_tools
from upper.models.protocol import Message
from upper.models.schemas import strict_schema
from upper.models.select import open_model
from upper.models.tool_loop import Tool, ToolFailure, run_tools


class Words(BaseModel):
    text: str
    times: int = 1


def say(words):
    if words.text == "interrupt":
        raise KeyboardInterrupt
    if not words.text:
        raise ToolFailure("Say something.")
    return words.text * words.times


TOOLS = [Tool("echo", "Repeat it.", Words, say), Tool("finish", "End.", Words, say, final=True)]


@pytest.fixture
def messages():
    return [Message(role="user", content="Go")]


def results(messages):
    return [(message.content, message.is_error) for message in messages if message.role == "tool"]


def test_results_go_back_masked_until_the_model_replies(model_server, messages):
    model_server.script(call("echo", text=f"key {API_KEY}"), "Done")
    told = []
    assert run_tools(open_model("openai/m"), "", messages, TOOLS, max_steps=5, on_message=told.append) == "reply"
    assert model_server.requests[1].messages[-1]["content"] == "key [redacted]"
    assert told == messages[1:] and messages[-1].content == "Done"


def test_every_bad_call_is_explained_to_the_model(model_server, messages):
    bad = [call("shout"), call("echo", times="x"), Call("echo", "[1]"), call("finish", text="")]
    model_server.script(bad, cut_off("", Call("echo", '{"text": "ab')))
    assert run_tools(open_model("openai/m"), "", messages, TOOLS, max_steps=2) == "max_steps"
    advice = ["echo, finish", "text: Field required", "not a JSON object", "Say something", "cut off"]
    for (text, is_error), words in zip(results(messages), advice, strict=True):
        assert is_error and words in text


def test_a_final_tool_ends_the_loop_and_later_calls_do_not_run(model_server, messages):
    model_server.script([call("finish", text="end"), call("echo", text="interrupt")])
    assert run_tools(open_model("openai/m"), "", messages, TOOLS, max_steps=5) == "final_tool"
    assert [is_error for _, is_error in results(messages)] == [False, True]


def test_an_interrupt_leaves_no_call_unanswered(model_server, messages):
    model_server.script([call("echo", text="a"), call("echo", text="interrupt"), call("echo", text="c")])
    with pytest.raises(KeyboardInterrupt):
        run_tools(open_model("openai/m"), "", messages, TOOLS, max_steps=5)
    assert [message.tool_call_id for message in messages[2:]] == [made.id for made in messages[1].tool_calls]


def test_emulated_tools(model_server, messages):
    action = {"tool_calls": [{"name": "echo", "arguments": {"text": "ha", "times": None}}], "message": ""}
    model_server.script('{"tool_calls": [', action, "Plain words")
    shown = []
    model = with_emulated_tools(open_model("openai/m"))
    assert run_tools(model, "Be brief.", messages, TOOLS, max_steps=2, on_text=shown.append) == "reply"
    assert (results(messages), shown) == ([("ha", False)], ["Plain words"])
    last = model_server.requests[-1]
    assert last.tools == [] and "Repeat it." in last.system and strict_schema(last.schema) == last.schema
    assert [message["role"] for message in last.messages] == ["user", "assistant", "user"]
