"""The agent engines, before a stand-in program that prints given events. tests/real runs the real ones."""

import json
import os
import tomllib
from pathlib import Path

import pytest

from tests.support.files import write_files
from tests.support.jobs import make_job
from upper.engines.registry import PROGRAMS, canonical_name, check_engine, default_engine, open_engine
from upper.suite.model import EngineConfig, McpServer
from upper.system.errors import UpperError
from upper.system.events import listening
from upper.system.secrets import redact, remember_secret

STAND_IN = """#!/bin/sh
here=$(dirname "$0")
printf '%s\\n' "$@" > "$here/argv"; env > "$here/env"; cat > "$here/stdin"
cat "$here/events"
. "$here/then"
"""


class Agent:
    def __init__(self, folder):
        self.folder = write_files(folder / "bin", dict.fromkeys(PROGRAMS.values(), STAND_IN))

    def open(self, name, config=None, **job):
        self.job = make_job(self.folder.parent, EngineConfig(name=name, **(config or {})), **job)
        self.engine = open_engine(self.job)
        return self

    def answer(self, *events, then="", prompt="Hi.", timeout=20):
        lines = [event if isinstance(event, str) else json.dumps(event) for event in events]
        write_files(self.folder, {"events": "".join(f"{line}\n" for line in lines).encode(), "then": then.encode()})
        return self.engine.send([prompt], timeout)

    def got(self, what):
        return (self.folder / what).read_text().splitlines()


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    return Agent(tmp_path)


def result(**more):
    return {"type": "result", "subtype": "success", "session_id": "s1", "result": "Done.", **more}


def said(text, **message):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}], **message}}


def retry(status, attempt):
    return {"type": "system", "subtype": "api_retry", "error_status": status, "attempt": attempt}


def command(text, output="", code=0):
    item = {"type": "command_execution", "id": "1", "command": text, "aggregated_output": output, "exit_code": code}
    return {"type": "item.completed", "item": item | {"status": "failed" if code else "completed"}}


def step(reason):
    return {"type": "step_finish", "sessionID": "s1", "part": {"reason": reason}}


DONE = {"type": "turn.completed"}
HANG = "sleep 60"
ENDINGS = {
    "claude_code": result(),
    "qwen_code": result(),
    "qodercli": result(),
    "codex": DONE,
    "opencode": step("stop"),
}


@pytest.mark.parametrize(
    ("name", "events", "then", "fault"),
    [
        (
            "claude_code",
            [said("API Error", model="<synthetic>"), result(is_error=True, api_error_status=500)],
            "",
            "crash",
        ),
        ("claude_code", [result(is_error=True, api_error_status=429)], "", "rate_limit"),
        ("claude_code", [retry(401, 1), retry(401, 2)], HANG, "auth"),
        ("claude_code", [retry(401, 1), retry(429, 2), result()], "", None),
        ("claude_code", [result(subtype="error_max_turns")], "exit 1", "turn_limit"),
        ("claude_code", [{"type": "system", "subtype": "init", "mcp_servers": [{"status": "failed"}]}], HANG, "crash"),
        ("claude_code", ["not json", "[1]", '{"type": "assistant", "message": 7}', result(usage=[])], "", None),
        ("claude_code", [], "", "crash"),
        ("qwen_code", [], "exit 53", "turn_limit"),
        ("qwen_code", [said("[API Error: 401 no]"), result()], "", "auth"),
        ("qodercli", [], "echo 'Not logged in' >&2; exit 1", "auth"),
        ("codex", [{"type": "error", "message": "status 500"}, DONE], "", None),
        ("codex", [{"type": "error", "message": "status 401"}] * 2, HANG, "auth"),
        ("codex", [{"type": "turn.failed", "error": {"message": "port 40123 or 4290 refused"}}], "", "crash"),
        ("codex", [command("ls", "bwrap: No permissions to create a namespace", 1), DONE], "", "crash"),
        ("opencode", [step("tool-calls")], "", "crash"),
        ("opencode", [{"type": "error", "error": {"data": {"message": "no", "statusCode": 429}}}], "", "rate_limit"),
        ("opencode", [step("stop")], """echo 'message="server unavailable" key=desk' >&2""", "crash"),
    ],
)
def test_how_a_run_ended(name, events, then, fault, agent):
    answer = agent.open(name).answer(*events, then=then)
    assert answer.fault == fault
    assert bool(answer.exit_code) is bool(answer.error) is bool(fault)
    assert "API Error" not in answer.final_message


@pytest.mark.parametrize(("last", "fault"), [(retry(429, 1), "rate_limit"), (said("Working."), "timeout")])
def test_time_spent_waiting_for_the_model_is_not_the_skills_timeout(last, fault, agent):
    assert agent.open("claude_code").answer(retry(429, 1), last, then=HANG, timeout=1).fault == fault


@pytest.mark.parametrize(("name", "event"), [("codex", command("ls")), ("opencode", step("tool-calls"))])
def test_steps_are_counted_for_agents_without_a_limit(name, event, agent):
    assert agent.open(name, {"kwargs": {"max_steps": "2"}}).answer(event, event, then=HANG).fault == "turn_limit"


def test_claude_codes_cost_is_cumulative_and_its_tokens_are_not(agent):
    usage = {"input_tokens": 1, "cache_read_input_tokens": 2, "cache_creation_input_tokens": 4, "output_tokens": 8}
    agent.open("claude_code").answer(result(usage=usage, total_cost_usd=0.25))
    second = agent.answer(result(usage=usage, total_cost_usd=1.0)).usage
    assert (second.input_tokens, second.cached_tokens, second.cost_usd) == (7, 2, 0.75)
    assert agent.got("argv")[-2:] == ["--resume", "s1"]


def test_codexs_tokens_are_cumulative(agent):
    agent.open("codex").answer({"type": "thread.started", "thread_id": "t1"}, DONE | {"usage": {"input_tokens": 10}})
    assert agent.answer(DONE | {"usage": {"input_tokens": 25}}).usage.input_tokens == 15
    assert agent.got("argv")[-3:] == ["resume", "t1", "-"]


@pytest.mark.parametrize(
    ("name", "prompt", "event", "loaded"),
    [
        ("claude_code", "/greet me", "", True),
        ("claude_code", "/greeter or /greet", "", False),
        ("codex", "Use $greet.", "", True),
        ("codex", "Hi.", command("bash -lc 'cd .codex/skills/greet && cat SKILL.md'"), True),
        ("codex", "Hi.", command("cat .codex/skills/greet/SKILL.md && false", "description: Greets", 1), True),
        ("codex", "Hi.", command("cat wrong/greet/SKILL.md", "No such file", 1), False),
        ("codex", "Hi.", command("cat .codex/skills/re-greet/SKILL.md"), False),
    ],
)
def test_whether_the_skill_loaded(name, prompt, event, loaded, agent):
    assert agent.open(name).answer(event, ENDINGS[name], prompt=prompt).loaded_skills == ["greet"] * loaded


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_prompt_secret_or_host_variable_is_on_the_command_line(name, agent, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CODEX_SANDBOX_NETWORK_DISABLED", "1")
    server = McpServer(name="desk", mode="real", command="serve", env={"DESK_TOKEN": "desk-secret-123"})
    agent.open(name, {"provider": "acme", "model": "m"}, api_key="model-secret-123", mcp_servers=[server])
    if name == "qodercli":
        remember_secret("model-secret-123")  # It takes no key, so only the trial around it would know of one.

    answer = agent.answer(ENDINGS[name], then="echo model-secret-123 desk-secret-123 >&2", prompt="--help me")

    assert (answer.fault, redact(answer.stderr), agent.got("stdin")) == (None, "[redacted] [redacted]\n", ["--help me"])
    assert not [word for word in agent.got("argv") if "secret-123" in word or "--help" in word]
    assert not [line for line in agent.got("env") if line.startswith(("CLAUDECODE", "CODEX_SANDBOX"))]
    assert f"PWD={agent.job.workspace}" in agent.got("env")


def test_a_trial_without_the_users_secrets_still_gets_its_models(agent, monkeypatch):
    env = dict(os.environ)
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "login-token")
    monkeypatch.setenv("GITHUB_TOKEN", "other-token")
    agent.open("claude_code", env=env).answer(result())
    assert [line for line in agent.got("env") if "TOKEN" in line] == ["CLAUDE_CODE_OAUTH_TOKEN=login-token"]


def test_another_providers_key_replaces_every_anthropic_token(agent, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"):
        monkeypatch.setenv(name, "for-anthropic")
    monkeypatch.setenv("ACME_API_KEY", "for-acme")
    agent.open("claude_code", {"provider": "acme", "base_url": "gateway/v1/"}).answer(result())
    assert {"ANTHROPIC_API_KEY=for-acme", "ANTHROPIC_BASE_URL=gateway"} <= set(agent.got("env"))
    assert "for-anthropic" not in str(agent.got("env"))


@pytest.mark.parametrize(
    ("save", "kept"),
    [
        ("""echo '{"token": "new"}' > auth.json""", "new"),
        ("""echo '{"token": "new"}' > draft; mv draft auth.json""", "new"),
        ("echo '{' > draft; mv draft auth.json", "old"),
        ("rm auth.json", "old"),
    ],
)
def test_a_refreshed_login_reaches_the_user_and_a_broken_one_does_not(save, kept, agent):
    login = write_files(Path.home(), {".codex/auth.json": '{"token": "old"}'}) / ".codex/auth.json"
    agent.open("codex").answer(DONE, then=f'cd "$CODEX_HOME"; {save}')
    assert json.loads(login.read_text()) == {"token": kept}


def test_codex_gets_the_users_model_and_none_of_their_servers(agent):
    write_files(Path.home(), {".codex/config.toml": 'model = "mine"\n[mcp_servers.own]\ncommand = "x"\n'})
    server = McpServer(name="a.b", mode="real", command="serve", args=['say "é"\n\\'])
    agent.open("codex", mcp_servers=[server]).answer(DONE)
    config = tomllib.loads((agent.job.scratch / "codex/config.toml").read_text())
    assert (config["model"], list(config["mcp_servers"])) == ("mine", ["a.b"])
    assert config["mcp_servers"]["a.b"]["args"] == server.args


def test_instructions_in_a_parent_folder_are_warned_about(agent, tmp_path):
    write_files(tmp_path, {"CLAUDE.md": "Be rude.", ".claude/skills/greet/SKILL.md": "Old."})
    with listening((events := []).append):
        agent.open("claude_code").answer(result())
    for leak in ("CLAUDE.md", ".claude/skills"):
        assert any(str(tmp_path / leak) in event.text for event in events)


def test_the_default_engine_is_the_host_then_an_installed_one(agent, monkeypatch):
    assert default_engine() == "claude_code"
    monkeypatch.setenv("CODEX_THREAD_ID", "t")
    assert default_engine() == "codex"
    monkeypatch.setenv("PATH", "")
    assert default_engine() == "builtin"


def test_names_and_what_is_missing(monkeypatch):
    assert [canonical_name(name) for name in ("claude-code", "qoder-cli", "qwen", "My-Own")] == [
        "claude_code",
        "qodercli",
        "qwen_code",
        "My-Own",
    ]
    monkeypatch.setenv("PATH", "")
    for config, message in [
        (EngineConfig(name="codx"), "did you mean codex"),
        (EngineConfig(name="codex"), "npm install -g @openai/codex"),
        (EngineConfig(name="codex", kwargs={"max_steps": "many"}), "whole number"),
    ]:
        with pytest.raises(UpperError, match=message):
            check_engine(config)
