"""Which tool calls load a skill."""

import pytest

from tests.support.jobs import SKILL, make_job
from upper.engines.skill_loads import loaded_skills
from upper.engines.stream import call_entry, result_entry
from upper.suite.model import EngineConfig

FILE = ".codex/skills/greet/SKILL.md"


@pytest.mark.parametrize(
    ("tool", "arguments", "output", "loads"),
    [
        ("Skill", {"skill": "greet", "args": "other"}, "", True),
        ("Skill", {"args": "greet", "skill": "other"}, "", False),
        ("Skill", {"skill": "kit:greet"}, "", True),
        ("exec_command", {"cmd": "cat SKILL.md", "workdir": ".codex/skills/greet"}, "", True),
        ("exec_command", {"cmd": "cat ../SKILL.md", "workdir": ".codex/skills/greet/scripts"}, "", True),
        ("exec_command", {"cmd": "cat SKILL.md", "workdir": ".codex/skills/other"}, "name: other", False),
        ("Bash", {"command": "cat SKILL.md"}, SKILL, True),
        ("Bash", {"command": f"wc -l {FILE} && sed -n 1,99p {FILE}"}, "", True),
        ("Bash", {"command": f"ls -l {FILE}; test -f {FILE}"}, "", False),
        ("Bash", {"command": "pwd", "description": f"Before reading {FILE}"}, "", False),
        ("Agent", {"prompt": f"Read {FILE} if you need it."}, "", False),
        ("Read", {"file_path": FILE}, "", True),
    ],
)
def test_what_counts_as_a_load(tool, arguments, output, loads, tmp_path):
    transcript = [call_entry("1", tool, arguments), result_entry("1", output, failed=False)]
    assert loaded_skills(transcript, make_job(tmp_path, EngineConfig(name="codex"))) == ["greet"] * loads
