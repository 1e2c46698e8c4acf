import pytest
from tests.support.past_conversations import *
pytestmark = pytest.mark.real
@pytest.mark.parametrize("agent", SKILL_FOLDERS)
def test_x(agent, real_agents, tmp_path):
    hold_failing_conversation(agent, real_agents, tmp_path)
