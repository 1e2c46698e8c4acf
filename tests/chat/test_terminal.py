import io
import os
import signal
import sys
import threading

import pexpect
import pytest
from rich.console import Console

from tests.support.chats import chat_requests, script_chat
from tests.support.model_server import API_KEY, call
from tests.support.repairs import try_edit
from tests.support.skills import write_skill
from upper.chat.markdown import print_markdown, split_finished, streaming

PROMPT = "\x1b[?2004h"


def test_a_conversation_through_a_pty(upper, model_server, tmp_path):
    slow = tmp_path / "slow"
    agent = f"import time\nif os.path.exists({str(slow)!r}): time.sleep(300)"
    skill = write_skill(tmp_path / "greet", body="Say hello. Be brief.", agent=agent)
    try_edit(upper, skill, " Be brief.", "", "--shrink")
    slow.touch()
    release = threading.Event()
    steps = [
        "Got **both** lines.",
        call("run_evals"),
        call("apply"),
        "Merged.",
        lambda seen: release.wait(60) and "Late.",
    ]
    script_chat(model_server, *steps)
    env = {**os.environ, "TERM": "xterm", "UPPER_FIXER": "openai/m", "PROMPT_TOOLKIT_NO_CPR": "1"}

    with pexpect.spawn(sys.executable, ["-m", "upper"], cwd=skill, env=env, encoding="utf-8", timeout=90) as child:

        def say(keys, expected):
            child.expect_exact(PROMPT)
            child.send(f"{keys}\r")
            child.expect_exact(expected)

        say("/help", "/cost")
        say("/diff", "-Say hello. Be brief.")
        say("\x1b[200~one\ntwo\x1b[201~", "\x1b[1mboth\x1b[0m")
        say("run it", "greets")
        child.sendintr()
        child.expect_exact("Stopped.")
        say("apply it", "[y/N]")
        assert "Be brief." in (skill / "SKILL.md").read_text()
        child.sendline("y")
        child.expect_exact("Merged.")
        say("/cost", "1 engine run")
        say("\x1b[A\x1b[A", "Thinking")
        child.kill(signal.SIGTERM)
        child.expect(pexpect.EOF)
    release.set()

    assert child.exitstatus == 130
    assert "Be brief." not in (skill / "SKILL.md").read_text()
    said = [message["content"] for message in chat_requests(model_server)[3].messages if message["role"] == "user"]
    assert said == ["one\ntwo", "run it", "apply it"]


@pytest.mark.parametrize("terminal", [True, False])
def test_a_reply_stays_text(model_server, terminal):
    console = Console(file=io.StringIO(), force_terminal=terminal, color_system=None, width=200)
    print_markdown(console, f"[red]a[/red] <name> \x1b[2J &#x202e; [x](http://127.0.0.1/y) {API_KEY}\n\n::error::z")
    shown = console.file.getvalue()
    assert all(text in shown for text in ("[red]a[/red]", "<name>", "http://127.0.0.1/y"))
    assert not any(text in shown for text in ("\x1b", "\u202e", API_KEY))
    assert terminal or "\n::" not in shown


def test_finished_blocks_show_before_the_reply_ends():
    console = Console(file=io.StringIO(), force_terminal=True, force_interactive=False, width=40)
    with streaming(console) as add:
        add("First.\n\nSecond.\nThi")
        assert "First." in console.file.getvalue()
        assert "Second." not in console.file.getvalue()
    assert "Second. Thi" in console.file.getvalue()


@pytest.mark.parametrize("open_block", ["```\none\n\ntwo\n", "1. one\n\n2. two\n", "| a |\n|---|\n| 1 |\n"])
def test_a_block_is_never_split(open_block):
    assert split_finished(f"Intro.\n\n{open_block}") == ("Intro.\n", open_block)
