"""One table names every agent for suites, engines and `upper install` alike."""

from importlib import import_module

import pytest

from upper.engines.cli_agent import CliAgent
from upper.system.agents import AGENTS, agent_named, canonical_name


@pytest.mark.parametrize("agent", AGENTS.values(), ids=list(AGENTS))
def test_a_row_is_whole(agent):
    module, name = agent.engine.split(".")
    assert issubclass(getattr(import_module(f"upper.engines.{module}"), name), CliAgent)
    assert agent.trial_skills in agent.project_skills
    for spelling in (agent.name, agent.label, agent.label.upper(), *agent.aliases):
        assert agent_named(spelling) is agent
        assert canonical_name(spelling) == agent.name


def test_a_variable_moves_the_conversations(monkeypatch, tmp_path):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    assert AGENTS["codex"].conversations.path == tmp_path / "sessions"
