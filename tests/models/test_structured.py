from typing import Any

import pytest
from pydantic import BaseModel, RootModel

from tests.support.model_server import cut_off, refusal
from upper.models.protocol import ModelError
from upper.models.schemas import strict_schema
from upper.models.select import open_model
from upper.models.structured import ask, read_as

AnyJson = RootModel[Any]


class Verdict(BaseModel):
    passed: bool


@pytest.mark.parametrize(
    "text",
    [
        '{"passed": true}',
        'Here [1] it is:\n```json\n{"passed": true}\n```\nHope that {helps}.',
        'I think {so}: {"passed": true}. See [2].',
        '<think>{"passed": false, "draft": 1}</think>{"passed": true}',
        'It wrote\n```\n{"passed": false}\n```\nbut I say\n```json\n{"passed": true}\n```',
    ],
)
def test_json_is_found_through_prose_and_fences(text):
    assert read_as(text, AnyJson).root == {"passed": True}


@pytest.mark.parametrize("text", ["", "No.", '{"results": [{"passed": true}, {"pas', "[" * 5000])
def test_no_json_and_no_piece_of_broken_json(text):
    with pytest.raises(ValueError, match="no valid JSON"):
        read_as(text, AnyJson)


def test_the_value_that_fits_wins_over_a_longer_one():
    assert read_as('For {"input": "a long example"} I say {"passed": false}', Verdict) == Verdict(passed=False)


def test_a_bad_reply_is_sent_back_with_the_reason(model_server):
    model_server.script({"passed": "perhaps"}, cut_off('{"pas'), {"passed": True})
    assert ask(open_model("openai/m"), "Judge.", "Well?", Verdict).passed
    corrections = [seen.messages[-1]["content"] for seen in model_server.requests[1:]]
    assert "passed: Input should be a valid boolean" in corrections[0] and "shorter" in corrections[1]


@pytest.mark.parametrize(("reply", "fault", "calls"), [("Yes!", "bad_reply", 3), (refusal(), "refused", 1)])
def test_giving_up(model_server, reply, fault, calls):
    model_server.respond = lambda seen: reply
    with pytest.raises(ModelError) as caught:
        ask(open_model("openai/m"), "Judge.", "Well?", Verdict)
    assert (caught.value.fault, len(model_server.requests)) == (fault, calls)


def test_only_closed_schemas_are_made_strict():
    class Closed(BaseModel):
        title: list[Verdict] | None = None

    class Free(BaseModel):
        values: dict[str, Any]

    class Tree(BaseModel):
        children: list["Tree"]

    listed, _ = strict_schema(Closed.model_json_schema())["properties"]["title"]["anyOf"]
    assert (listed["items"]["required"], listed["items"]["additionalProperties"]) == (["passed"], False)
    assert strict_schema(Free.model_json_schema()) is None
    assert strict_schema(Tree.model_json_schema()) is None


@pytest.mark.parametrize("text", ['{"passed": true}\n\n\n', '<think>Hm.</think>```json\n{"passed": true}\n```'])
def test_a_whole_value_that_ends_at_the_length_limit_is_read(model_server, text):
    model_server.script(cut_off(text))
    assert ask(open_model("openai/m"), "Judge.", "Well?", Verdict).passed
