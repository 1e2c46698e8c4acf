"""From a conversation that a real agent stored to a committed failing test and a repair."""

import pytest

from tests.support import faulty
from tests.support.files import git
from tests.support.past_conversations import hold_failing_conversation
from tests.support.repairs import FIXER, edits

pytestmark = pytest.mark.real


@pytest.mark.parametrize("agent", ["claude_code", "codex"])
def test_a_failed_script_ends_in_a_test_and_a_repair(agent, real_agents, upper, tmp_path):
    skill = hold_failing_conversation(agent, real_agents, tmp_path)
    patch = edits('float(row["amount"])', 'float(row["amount"].replace(",", ""))', "scripts/total.py", "script")
    faulty.script_models(real_agents, [faulty.separator_test()], [patch])

    (outcome,) = upper("fix", skill, "--session", "last", *FIXER, "--json").json["skills"]

    assert (outcome["status"], outcome["findings"][0]["state"]) == ("passed", "fixed")
    assert [attempt["reason"] for attempt in outcome["attempts"]] == ["eval_change", "gain"]
    invoice = git(skill, "show", f"{outcome['branch']}~1:./tests/fixtures/separator/march.csv")
    assert "1,200.00" in invoice
    assert "dana.reyes" not in invoice
