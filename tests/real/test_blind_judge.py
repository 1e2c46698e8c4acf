"""However a real agent loads a skill, none of its text reaches the judge."""

import pytest

from tests.real.test_agents import each_agent
from tests.support.skills import write_skill

pytestmark = pytest.mark.real
GRADES = {"results": [{"criterion_id": "criterion-1", "evidence": "It is there.", "passed": True}]}


@each_agent
def test_the_judge_gets_the_file_and_the_reply_but_not_the_skill(agent, real_agents, upper, tmp_path):
    case = {"input": {"prompt": "Greet me."}, "judge": {"type": "agent_judge", "criteria": ["Writes a file"]}}
    engine = {"engine": {"name": agent.name, "model": {"provider": agent.provider, "name": agent.model}}}
    root = write_skill(tmp_path / "greet", body="# Greet\n\nWave a lantern.", cases={"one": case}, suite=engine)
    steps = [agent.load, agent.shell, "Ahoy there."]

    def respond(seen):
        if seen.model == "judge":
            return GRADES
        return steps.pop(0) if seen.tools and steps else "{}"

    real_agents.respond = respond

    assert upper("run", root, "--judge-model", "openai/judge").code == 0

    (judged,) = [seen for seen in real_agents.requests if seen.model == "judge"]
    assert any("Wave a lantern." in seen.text for seen in real_agents.requests)
    assert "Wave a lantern." not in judged.text
    assert "made.txt (5 bytes)" in judged.text
    assert judged.text.count("Ahoy there.") == 1
