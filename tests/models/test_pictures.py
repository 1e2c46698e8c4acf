import json

import pytest
from pydantic import BaseModel

from tests.support.model_server import API_KEY, call, status
from upper.documents import Picture
from upper.models.anthropic_messages import MessagesWire
from upper.models.credentials import Credentials
from upper.models.hosted import HostedModel
from upper.models.openai_chat import ChatWire
from upper.models.openai_responses import ResponsesWire
from upper.models.pictures import MAX_PICTURES, pictures_in, with_pictures_placed
from upper.models.protocol import Message, Request
from upper.models.recording import recording
from upper.models.select import open_model
from upper.models.tool_loop import Tool, ToolOutput, run_tools
from upper.models.wire import Endpoint

PICTURE = Picture("chart.png", "image/png", b"the picture's bytes")
QUESTION = Request("", [Message(role="user", content="Is it red?", pictures=[PICTURE])])


class Nothing(BaseModel):
    pass


@pytest.fixture(params=[MessagesWire, ChatWire, ResponsesWire])
def model(request, model_server):
    endpoint = Endpoint("openai", "m", Credentials(api_key=API_KEY, base_url=model_server.url))
    return HostedModel(endpoint, request.param(endpoint))


def test_a_tools_pictures_follow_all_results_of_that_step(model, model_server):
    model_server.script([call("look"), call("look")], "Red.")
    look = Tool("look", "Look.", Nothing, lambda _: ToolOutput("A chart.", [PICTURE]))

    run_tools(model, "", [Message(role="user", content="Look twice.")], [look], max_steps=2)

    sent = json.dumps(model_server.requests[1].body)
    assert sent.count(PICTURE.base64) == 2
    assert sent.rindex("A chart.") < sent.index(PICTURE.base64)


def test_a_server_that_takes_no_pictures_is_asked_again_without_them(model, model_server):
    model_server.script(
        "Red.", status(400, "unknown variant `image_url`, expected `text`"), "I cannot see.", "Nor now."
    )

    assert [model.complete(QUESTION).saw_pictures for _ in range(3)] == [True, False, False]

    assert PICTURE.base64 not in json.dumps(model_server.requests[2].body)
    assert "this model takes no pictures: the pictures of chart.png" in model_server.requests[3].text


def test_only_the_latest_pictures_are_sent():
    placed = with_pictures_placed(Request("", list(QUESTION.messages) * (MAX_PICTURES + 1)))
    assert len(pictures_in(placed.messages)) == MAX_PICTURES
    assert "Not shown" in placed.messages[0].content


def test_a_recording_holds_no_picture(model_server, tmp_path):
    model_server.script("Red.")
    with recording(tmp_path / "calls.jsonl"):
        open_model("openai/m").complete(QUESTION)
    assert "Is it red?" in (tmp_path / "calls.jsonl").read_text()
    assert "pictures" not in (tmp_path / "calls.jsonl").read_text()
