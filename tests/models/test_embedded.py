"""The child process and its cache, with a stand-in for the runtime: the real one needs 3.4 GB of weights."""

import pytest

from tests.support.files import write_files
from upper.models.embedded import EmbeddedModel
from upper.models.protocol import Message, ModelError, Request
from upper.system.events import listening
from upper.system.files import cache_dir

RUNTIME = """
    import os, time
    from pathlib import Path
    from types import SimpleNamespace as Record

    ChatCompletionRequest, Which = Record, Record(Plain=Record)

    class Runner:
        def __init__(self, which, **settings):
            print("noise", flush=True)
            if hasattr(which, "write_uqff"):
                Path(which.write_uqff).write_text("whole")
                if os.environ.get("CRASH"):
                    os._exit(3)
            elif Path(which.from_uqff[0]).read_text() != "whole":
                raise ValueError("damaged")

        def send_chat_completion_request(self, request):
            text = request.messages[-1]["content"]
            while text == "forever":
                time.sleep(0.01)
                yield Record(choices=[Record(delta=Record(content="la"), finish_reason=None)], usage=None)
            usage = Record(prompt_tokens=3, completion_tokens=request.max_tokens)
            yield Record(choices=[Record(delta=Record(content=text.upper()), finish_reason="stop")], usage=usage)
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    metadata = "Name: mistralrs\nVersion: 0\n"
    write_files(tmp_path, {"mistralrs.py": RUNTIME, "mistralrs-0.dist-info/METADATA": metadata, "m/a.safetensors": ""})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def started():
        model, events = EmbeddedModel("local/m", str(tmp_path / "m")), []
        with listening(events.append):
            model.load()
        return model, [event.label.split()[0] for event in events if event.finished]

    return started


def say(model, text, **settings):
    return model.complete(Request("", [Message(role="user", content=text)], **settings))


def test_only_a_whole_quantised_copy_is_kept(start, monkeypatch, capfd):
    monkeypatch.setenv("CRASH", "1")
    with pytest.raises(ModelError, match=r"code 3; see .*runtime\.log"):
        start()
    monkeypatch.delenv("CRASH")
    assert start()[1] == ["Loading", "Quantising"]
    assert start()[1] == ["Loading"]
    [copy] = cache_dir().rglob("*.uqff")
    copy.write_text("half")
    assert start()[1] == ["Loading", "Quantising"]
    assert capfd.readouterr() == ("", "")


def test_a_reply_that_ran_out_of_time_does_not_spill_into_the_next(start):
    model, _ = start()
    with pytest.raises(ModelError) as caught:
        say(model, "forever", timeout=0.1)
    reply = say(model, "你好 hi", max_tokens=10**6)
    assert (caught.value.fault, reply.message.content) == ("timeout", "你好 HI")
    assert (reply.usage.output_tokens, reply.usage.cost_usd) == (2048, 0)
