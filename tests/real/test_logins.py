"""A user with a stored login and no key in the environment. The logins are made up, and the model is scripted."""

import json
from pathlib import Path

import pytest

from tests.support.files import write_files
from tests.support.jobs import make_job
from tests.support.model_server import call
from upper.engines.registry import open_engine
from upper.suite.model import EngineConfig

pytestmark = pytest.mark.real
TOKEN = "made-up-login-token"


def logins(server):
    oauth = {"accessToken": TOKEN, "refreshToken": "r", "expiresAt": 2**42, "scopes": ["user:inference"]}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": server.url}, "models": {"m": {}}}
    return {
        "claude_code": {
            ".claude/.credentials.json": {"claudeAiOauth": oauth},
            ".claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": server.origin}, "model": "m"},
        },
        "codex": {
            ".codex/auth.json": {"OPENAI_API_KEY": TOKEN},
            ".codex/config.toml": f"""
                model = "m"
                model_provider = "own"
                [model_providers.own]
                name = "Own"
                base_url = "{server.url}"
                requires_openai_auth = true
            """,
        },
        "qwen_code": {
            ".qwen/settings.json": {
                "security": {"auth": {"selectedType": "openai"}},
                "model": {"name": "m"},
                "modelProviders": {"openai": [{"id": "m", "baseUrl": server.url, "envKey": "OWN_KEY"}]},
                "env": {"OWN_KEY": TOKEN},
            }
        },
        "opencode": {
            ".local/share/opencode/auth.json": {"own": {"type": "api", "key": TOKEN}},
            ".config/opencode/opencode.jsonc": "// Mine.\n"
            + json.dumps({"model": "own/m", "provider": {"own": provider}}),
        },
    }


@pytest.mark.parametrize(
    ("name", "apart"),
    [
        ("claude_code", {}),
        ("claude_code", {"sandbox": True}),
        ("claude_code", {"temporary_home": True}),
        ("codex", {}),
        ("codex", {"sandbox": True, "temporary_home": True}),
        ("qwen_code", {"temporary_home": True}),
        ("opencode", {"temporary_home": True}),
    ],
    ids=str,
)
def test_the_stored_login_and_model_are_used_and_left_alone(name, apart, real_agents, tmp_path, monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(variable)
    files = {
        path: text if isinstance(text, str) else json.dumps(text) for path, text in logins(real_agents)[name].items()
    }
    home = write_files(Path.home(), files)
    before = {path: (home / path).read_bytes() for path in files}
    real_agents.script("Hello.")

    answer = open_engine(make_job(tmp_path, EngineConfig(name=name), **apart)).send(["Hi."], 120)

    assert (answer.error, answer.final_message) == ("", "Hello.")
    (seen,) = real_agents.requests
    assert (seen.headers["authorization"], seen.model) == (f"Bearer {TOKEN}", "m")
    assert {path: (home / path).read_bytes() for path in files} == before


def test_claude_code_without_any_login_is_an_auth_fault(real_agents, tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    answer = open_engine(make_job(tmp_path, EngineConfig(name="claude_code"))).send(["Hi."], 120)
    assert (answer.fault, answer.final_message) == ("auth", "")


def test_a_trigger_case_stops_once_the_skill_has_loaded(real_agents, tmp_path):
    real_agents.script(call("Skill", skill="greet"))
    real_agents.respond = lambda seen: call("Bash", command="sleep 5; touch late.txt")
    job = make_job(tmp_path, EngineConfig(name="claude_code", model="claude-sonnet-4-6"), trigger_only=True)

    answer = open_engine(job).send(["Hi."], 120)

    assert (answer.fault, answer.exit_code, answer.loaded_skills) == (None, 0, ["greet"])
    assert answer.usage.cost_usd > 0
    assert not (job.workspace / "late.txt").exists()
