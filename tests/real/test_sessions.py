"""The conversations that each real agent stores, read back."""

from pathlib import Path

import pytest

from tests.support.past_conversations import (
    CORRECTION,
    REQUEST,
    SKILL_FOLDERS,
    hold_failing_conversation,
    make_project,
    say,
)
from upper.sessions.incident import rebuild_incident

pytestmark = pytest.mark.real


def home_files():
    return {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}


@pytest.mark.parametrize("agent", SKILL_FOLDERS)
def test_a_failed_script_is_listed_and_rebuilt(agent, real_agents, upper, tmp_path):
    skill = hold_failing_conversation(agent, real_agents, tmp_path)
    stored = home_files()

    (session,) = upper("sessions", skill, "--json").json["sessions"]
    from_disk = rebuild_incident(skill, "last")
    (tmp_path / "march.csv").write_text("item,amount\n")
    from_transcript = rebuild_incident(skill, session["id"][:12])

    assert (session["agent"], session["request"]) == (agent, REQUEST)
    assert session["signals"] == [
        {"kind": "script_failed", "quote": "ValueError: could not convert string to float: '1,200.00'"},
        {"kind": "corrected", "quote": CORRECTION},
    ]
    assert (from_disk.request, from_disk.correction) == (REQUEST, CORRECTION)
    assert "python3 $SKILL/scripts/total.py march.csv" in from_disk.text
    assert list(from_disk.files) == ["march.csv"]
    assert b'@example.com,"1,200.00"\n' in from_disk.files["march.csv"]
    assert (from_transcript.files, from_transcript.sources) == (from_disk.files, {"march.csv": "the conversation"})
    assert "reyes" not in from_disk.preview()
    assert str(tmp_path) not in from_disk.preview()
    assert len(from_disk.notes) == 1
    assert home_files() == stored


@pytest.mark.parametrize(("agent", "sign"), [("claude_code", "/"), ("codex", "$"), ("qwen_code", "/")])
def test_a_skill_that_the_user_loads(agent, sign, real_agents, upper, tmp_path):
    skill = make_project(tmp_path, agent)
    real_agents.respond = lambda seen: "It is 4.50."
    say(agent, real_agents, tmp_path, "Hello there")
    say(agent, real_agents, tmp_path, f"{sign}invoice-total march.csv")

    listed = upper("sessions", skill, "--all", "--json").json["sessions"]

    assert [(session["request"], session["used_skill"]) for session in listed] == [
        (f"{sign}invoice-total march.csv", True),
        ("Hello there", False),
    ]
