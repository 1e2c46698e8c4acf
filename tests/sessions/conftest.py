import pytest

from tests.support.files import write_files
from tests.support.past_conversations import SCRIPT, SKILL


@pytest.fixture
def skill(tmp_path):
    """A skill in a project, which is `tmp_path`."""
    return write_files(tmp_path / ".claude/skills/invoice-total", {"SKILL.md": SKILL, "scripts/total.py": SCRIPT})
