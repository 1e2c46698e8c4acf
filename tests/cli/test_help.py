import re

from upper.cli.app import COMMANDS


def test_help_starts_with_the_main_path_and_lists_every_command_once(upper):
    shown = upper("--help").out.partition("Repair a skill:\n")[2]
    listed = re.findall(r"^  ([\w-]+) ", shown, re.MULTILINE)
    assert re.findall(r"^  (\w+)", shown.split("\n\n")[0], re.MULTILINE) == ["fix", "status", "apply"]
    assert sorted(listed) == sorted(COMMANDS)
