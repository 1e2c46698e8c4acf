"""`upper sessions`: which conversations are listed, and with which signs of trouble."""

import json
import tempfile
from pathlib import Path

import pytest
import zstandard

import upper as api
from tests.support.model_server import call
from tests.support.stored_conversations import ClaudeLog, CodexLog, OpenCodeStore, QwenLog

KEY = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture
def listed(upper, skill):
    return lambda *flags: upper("sessions", skill, *flags, "--json").json["sessions"]


@pytest.fixture
def used(skill, tmp_path):
    return ClaudeLog(tmp_path).user("Add up march.csv").load(skill)


def signs(sessions):
    (session,) = sessions
    return [(signal["kind"], signal["quote"]) for signal in session["signals"]]


def test_lists_the_uses_of_all_agents_latest_first(listed, skill, tmp_path):
    ClaudeLog(tmp_path, days_ago=5).user("One").load(skill)
    CodexLog(tmp_path, days_ago=1).user("Two").load(skill)
    QwenLog(tmp_path, days_ago=3).user("Three").load(skill).user("A task ended: that is wrong", provenance="system")
    ClaudeLog(tmp_path, "other").user("Tell me of invoice-total").reply("It adds.")
    ClaudeLog(Path(tempfile.gettempdir()).resolve() / "upper-abcd1234/workspace", "trial").user("A case").load(skill)

    assert [(s["agent"], s["request"], s["signals"]) for s in listed()] == [
        ("codex", "Two", []),
        ("qwen_code", "Three", []),
        ("claude_code", "One", []),
    ]
    assert [session["id"] for session in listed("--since", "4d")] == ["codex-1", "qwen-1"]
    assert [session["id"] for session in listed("--agent", "claude-code", "--all")] == ["other", "claude-1"]
    assert [session.id for session in api.list_sessions("invoice-total", agent="qwen").sessions] == ["qwen-1"]
    assert len(api.list_sessions().sessions) == 3


@pytest.mark.parametrize(
    ("command", "ours"),
    [
        ("python3 {skill}/scripts/total.py a.csv", True),
        ("cd {skill}/scripts && python3 total.py a.csv", True),
        ('uv run "$CLAUDE_SKILL_DIR/scripts/total.py" a.csv', True),
        ("python3 -m scripts.total a.csv", True),
        ("grep float {skill}/scripts/total.py", False),
        ("python3 scripts/deploy.py", False),
        ("pytest", False),
    ],
)
def test_only_the_skills_own_scripts_count(listed, used, skill, command, ours):
    used.run(command.format(skill=skill), "Exit code 1\nKeyError: 'amount'\nbye", error=True)
    assert signs(listed()) == [("script_failed", "KeyError: 'amount'")] * ours


def test_a_crash_behind_a_pipe_counts_even_if_the_skill_never_loaded(listed, skill, tmp_path):
    output = "Traceback (most recent call last):\nValueError: bad"
    ClaudeLog(tmp_path).user("Add").run(f"python3 {skill}/scripts/total.py a.csv | tail", output)
    assert signs(listed()) == [("script_failed", "ValueError: bad")]


@pytest.mark.parametrize(
    ("message", "corrects"),
    [
        ("No, it should be 12.", True),
        ("That's wrong", True),
        ("the total should be 1,204.50", True),
        ("You forgot the tax", True),
        ("不对，应该是 12", True),
        ("No problem, thanks!", False),
        ("Now do april.csv", False),
        ("Nothing else today", False),
    ],
)
def test_corrections(listed, used, message, corrects):
    used.reply("It is 4.").user(message).reply("Very well.")
    assert signs(listed()) == [("corrected", message)] * corrects


def test_trouble_with_later_work_is_not_the_skills(listed, used):
    used.reply("4").user("Now rename my branch").run("git branch -m x", error=True, toolDenialKind="user-rejected")
    used.user("No, that is wrong").reply("Sorry")
    assert signs(listed()) == []


def test_a_skill_that_loaded_only_after_a_complaint(listed, skill, tmp_path):
    ClaudeLog(tmp_path).user("Add up").reply("4").user("No, use the skill").load(skill)
    assert signs(listed()) == [("not_loaded", "No, use the skill")]


def test_claude_code_refusals_and_interrupts(listed, used):
    used.run("rm a.csv", error=True, toolDenialKind="user-rejected")
    used.add(type="user", message={"content": [{"type": "text", "text": "[Request interrupted by user]"}]})
    used.user("Keep the file").run(
        "sleep 9", error=True, toolDenialKind="user-rejected", toolCallEnded="stopped_during_run"
    )
    used.user("ok, go on").reply("4")
    assert signs(listed()) == [("refused", "rm a.csv"), ("corrected", "Keep the file"), ("interrupted", "sleep 9")]


def test_claude_code_records_that_are_not_the_user(listed, used):
    used.reply("4").user("<command-name>/compact</command-name>")
    used.add(type="user", isCompactSummary=True, message={"content": "That is wrong"})
    used.add(type="user", origin={"kind": "task-notification"}, message={"content": "That is wrong"})
    used.user("No, taken back").user("Thanks").reply("Welcome")
    assert signs(listed()) == []


def test_a_subagents_work_belongs_to_its_parent(listed, skill, tmp_path):
    ClaudeLog(tmp_path, days_ago=1).user("Add up")
    ClaudeLog(tmp_path, "claude-1/subagents/agent-1").user("No, from the parent").load(skill)
    CodexLog(tmp_path, days_ago=2).user("Add up")
    CodexLog(tmp_path, "child", days_ago=1, parent_thread_id="codex-1").user("No, from the parent").load(skill)
    assert [(s["id"], s["request"], s["signals"]) for s in listed()] == [
        ("claude-1", "Add up", []),
        ("codex-1", "Add up", []),
    ]


def test_codex_refusal_in_a_compressed_archive(listed, skill, tmp_path):
    log = CodexLog(tmp_path).user("Add").load(skill).run("rm a", status="declined")
    log.event("turn_aborted", reason="interrupted")
    archive = Path.home() / ".codex/archived_sessions"
    archive.mkdir()
    (archive / f"{log.path.name}.zst").write_bytes(zstandard.compress(log.path.read_bytes()))
    (archive / "rollout-damaged.jsonl.zst").write_bytes(b"nonsense")
    log.path.unlink()
    assert signs(listed()) == [("refused", "rm a")]


def test_codex_files_of_older_versions(listed, skill, tmp_path):
    log = CodexLog(tmp_path).event("user_message", message="Add")
    arguments = json.dumps({"command": ["python3", f"{skill}/scripts/total.py"]})
    log.add(type="response_item", payload={"type": "function_call", "call_id": "c", "arguments": arguments})
    result = {"type": "function_call_output", "call_id": "c", "output": "Exit code: 1\nOutput:\nIndexError"}
    log.add(type="response_item", payload=result)
    assert signs(listed()) == [("script_failed", "IndexError")]


def test_reading_a_skill_to_edit_it_is_no_use(listed, skill, tmp_path):
    CodexLog(tmp_path).user("Reword it").load(skill).item("FileChange", changes={f"{skill}/SKILL.md": {}})
    assert listed() == []


@pytest.mark.parametrize(("execution", "kind"), [("not_started", "refused"), ("cancelled", "interrupted")])
def test_qwen_code_stops(listed, skill, tmp_path, execution, kind):
    log = QwenLog(tmp_path).user("Add").load(skill)
    log.tool("run_shell_command", {"command": "rm a"}, status="cancelled", executionStatus=execution)
    assert signs(listed()) == [(kind, "rm a")]


@pytest.mark.parametrize("running", [True, False])
def test_opencode_is_read_without_a_write(listed, skill, tmp_path, running):
    store = OpenCodeStore(tmp_path)
    store.message("user", {"type": "text", "text": f"Run it.\n\nBase directory for this skill: {skill}\n\nmarch.csv"})
    refusal = {"status": "error", "input": {"command": "rm a"}, "error": "The user rejected permission"}
    store.message("assistant", {"type": "tool", "tool": "bash", "state": refusal}, session="ses_2", parent="ses_1")
    if not running:
        store.close()
    before = {path: path.stat().st_mtime_ns for path in store.path.parent.iterdir()}

    sessions = listed()

    assert (sessions[0]["request"], signs(sessions)) == ("/invoice-total march.csv", [("refused", "rm a")])
    assert {path: path.stat().st_mtime_ns for path in store.path.parent.iterdir()} == before
    store.close()


def test_a_damaged_database_hides_no_other_store(upper, used, skill, tmp_path, monkeypatch):
    (tmp_path / "broken.db").write_text("not a database " * 100)
    monkeypatch.setenv("OPENCODE_DB", str(tmp_path / "broken.db"))
    found = upper("sessions", skill, "--json").json
    assert len(found["sessions"]) == 1
    assert "broken.db" in found["problems"][0]


def test_odd_and_half_written_records_are_passed_over(listed, used):
    used.add(type="from-the-future", message=7).add(type="user", message={"content": [None]}).reply("4")
    with used.path.open("ab") as file:
        file.write(b"[1]\n\xff\xfe\n\n" + b'{"type": "user", "message": {"content": "\xff"}}\n')
    used.user("Wrong \ud83d").reply("Sorry")
    with used.path.open("a") as file:
        file.write('{"type": "user", "message": {"cont')
    assert signs(listed()) == [("corrected", "Wrong \ufffd")]


def test_the_terminal_shows_no_secret_and_no_control_code(upper, used, skill):
    used.reply("4").user(f"No, use {KEY} \x1b[2J[bold]").reply("Sorry")
    shown = upper("sessions", skill).out
    assert "corrected: No, use [redacted] [bold]" in shown
    assert f"upper fix {skill} --session claude-1" in shown
    assert "upper fix SKILL_FOLDER --session" in upper("sessions", skill.name).out


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--since", "soon"], "--since"),
        (["--agent", "qoder"], "Qoder"),
        (["--agent", "x"], "codex"),
        (["typo"], "typo"),
    ],
)
def test_bad_input(upper, arguments, complaint):
    outcome = upper("sessions", *arguments)
    assert outcome.code == 2
    assert complaint in outcome.err


@pytest.mark.parametrize("agrees", [True, False])
def test_the_chat_sends_the_list_only_with_consent(upper, model_server, used, skill, monkeypatch, agrees):
    used.reply("4").user("No, ask dana@northwind.io about the tax").reply("Sorry")
    monkeypatch.setattr("upper.chat.consent.Consent.confirm", lambda *_: agrees)
    model_server.script(call("list_sessions"), "Here it is.")

    outcome = upper("chat", skill, "--fixer", "openai/m", "-m", "What went wrong yesterday?")

    assert "dana@northwind.io" in outcome.out + outcome.err
    assert ("about the tax" in model_server.requests[-1].text) == agrees
    assert "northwind" not in model_server.requests[-1].text
