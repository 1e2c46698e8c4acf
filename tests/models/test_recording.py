import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pydantic import BaseModel

from tests.support.model_server import API_KEY, call, status
from upper.models.protocol import Message, ModelError, Request
from upper.models.recording import recording, replaying
from upper.models.recording_page import render_recording
from upper.models.select import open_model
from upper.models.structured import ask
from upper.models.tool_loop import Tool, run_tools
from upper.system.errors import UpperError

HEADER = '{"format": "upper-recording", "format_version": 1}\n'


class Look(BaseModel):
    path: str


def say(system, text):
    return open_model("openai/m").complete(Request(system, [Message(role="user", content=text)])).message.content


def investigate(prompt):
    looked = []
    tool = Tool("look", "Look.", Look, lambda arguments: looked.append(arguments.path) or "```\n<b>\x1b[31m")
    run_tools(open_model("openai/m"), "Fix it.", [Message(role="user", content=prompt)], [tool], max_steps=3)
    return looked


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


def test_replay_survives_new_wording_another_order_and_no_key(model_server, monkeypatch, path):
    model_server.script("old Oslo", "old Lima", "new Oslo", {"path": "judged"})
    with recording(path):
        say("You name capitals.", "What about Norway?")
        say("You name capitals.", "What about Peru?")
        say("You name capitals. Always use JSON.", "What about Norway?")
        ask(open_model("openai/m"), "You name capitals.", "What about Norway?", Look)
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    systems = ["Name the capitals. Always use JSON.", "Name the capitals.", "Name the capitals."]
    with replaying(path), ThreadPoolExecutor() as threads:
        assert ask(open_model("openai/m"), "Wholly", "reworded", Look).path == "judged"
        replies = threads.map(say, systems, ["And Norway?", "And Peru?", "And Norway?"])
        assert list(replies) == ["new Oslo", "old Lima", "old Oslo"]
        for unknown in (lambda: investigate("What about Norway?"), lambda: say("", "something else entirely")):
            with pytest.raises(ModelError, match="record it again"):
                unknown()


def test_equal_requests_take_turns_and_failures_recur(model_server, monkeypatch, path):
    model_server.script("heads", "tails", status(401))
    monkeypatch.setenv("UPPER_FIXER_STYLE", "narrow")
    with recording(path), pytest.raises(ModelError):
        [say("", text) for text in ("Toss", "Toss", "Pay")]
    monkeypatch.delenv("UPPER_FIXER_STYLE")
    with replaying(path):
        assert [say("", "Toss") for _ in range(3)] == ["heads", "tails", "heads"]
        assert open_model("openai/m").small
        with pytest.raises(ModelError, match="refused the key"):
            say("", "Pay")


def test_keys_and_paths_are_left_out_and_paths_come_back(model_server, path):
    def prompt(skill, draft):
        return f"Mend {skill}/SKILL.md in {draft}. Key: {API_KEY}"

    temporary = tempfile.gettempdir()
    before, after = (Path.cwd() / "a/demo", f"{temporary}/upper-1"), (Path.cwd() / "b/c/demo", f"{temporary}/upper-2")
    model_server.script([call("look", path=f"{before[0]}/run.py"), call("look", path=f"{before[1]}/x")], "Done")
    with recording(path):
        investigate(prompt(*before))
    text = path.read_text()
    assert not any(private in text for private in (API_KEY, str(Path.cwd()), f"{temporary}/"))
    assert text.count("Mend") == 1 and json.loads(text.splitlines()[2])["continues"] == 1
    with replaying(path):
        assert investigate(prompt(*after)) == [f"{after[0]}/run.py", f"{after[1]}/x"]
    page = render_recording(path)
    assert "2 calls to `openai/m`" in page and "````text\n```\n<b>[31m\n````" in page


@pytest.mark.parametrize(
    ("text", "message", "line"),
    [
        ("", "not a recording", 1),
        ("[1]", "not a recording", 1),
        (HEADER.replace("1", "2"), "newer upper", 1),
        (HEADER + '\n{"model": "m", "mess', "not a recorded call", 3),
        (HEADER + '{"model": "m", "continues": 1}', "not before it", 2),
    ],
)
def test_a_bad_recording_names_its_line(path, text, message, line):
    path.write_text(text)
    with pytest.raises(UpperError, match=message) as caught:
        render_recording(path)
    assert caught.value.line == line


def test_another_file_is_not_overwritten(path):
    path.write_text("my notes")
    with pytest.raises(UpperError, match="not overwritten"), recording(path):
        pass
    assert path.read_text() == "my notes"
