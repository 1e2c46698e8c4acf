"""Each real agent meets a lasting limit at the scripted provider."""

import re
import time

import pytest

from tests.real.test_agents import AGENTS
from tests.support.model_server import Status
from tests.support.skills import says, write_skill

pytestmark = pytest.mark.real
LIMITS = {
    "anthropic": (400, {"type": "invalid_request_error", "message": "Your credit balance is too low."}),
    "openai": (
        429,
        {"type": "insufficient_quota", "code": "insufficient_quota", "message": "You exceeded your current quota."},
    ),
    "spend": (
        429,
        {
            "type": "rate_limit_error",
            "message": "You have reached your API usage limits.",
            "details": {"error_code": "enforced_spend_limit_reached"},
        },
    ),
    "balance": (402, {"message": "Insufficient Balance"}),
    "plan": (429, {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": 2**31 - 1}),
}
CLAUDE, CODEX, QWEN, OPENCODE = AGENTS


@pytest.mark.parametrize(
    ("agent", "limit"),
    [
        (CLAUDE, "anthropic"),
        (CLAUDE, "spend"),
        (CODEX, "openai"),
        (CODEX, "plan"),
        (QWEN, "balance"),
        (OPENCODE, "openai"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_one_trial_is_all_that_it_costs(agent, limit, real_agents, upper, tmp_path):
    code, error = LIMITS[limit]
    real_agents.respond = lambda seen: Status(code, "", {"Retry-After": "0"}, {"type": "error", "error": error})
    engine = {"name": agent.name, "model": {"provider": agent.provider, "name": agent.model}}
    skill = write_skill(tmp_path / "greet", cases={"a": says("x"), "b": says("x")}, suite={"engine": engine})
    outcome = upper("run", skill, "--parallelism", "1", "--max-minutes", "1", "--json")
    assert "the provider takes no more calls" in outcome.err
    assert (outcome.json["out_of_budget"], outcome.json["spent"]["runs"]) == (True, 1)


def test_claude_codes_plan_limit_says_when_to_come_back(real_agents, upper, tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up-login-token")
    limit = {"status": "rejected", "reset": int(time.time()) + 7200, "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    real_agents.respond = lambda seen: Status(429, "Rate limited", headers)
    skill = write_skill(tmp_path / "greet", suite={"engine": {"name": "claude_code"}})
    outcome = upper("run", skill, "--max-minutes", "1", "--json")
    assert re.search(r"takes no more calls.*limit.*resets \d", outcome.err), outcome.err
