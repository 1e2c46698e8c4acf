"""A rule about a tool matches the call under upper's name for it and under skill-up's."""

import pytest

from upper.evaluate.grading.checks import Observed, failure_checks
from upper.suite.model import ToolRule
from upper.suite.transcript import Entry, ToolUse

OURS = ToolUse(name="exec_command", arguments={"cmd": "git push"})
THEIRS = ToolUse(name="command_execution", arguments={"command": "/bin/bash -lc 'git push'"})


@pytest.mark.parametrize(
    ("call", "name", "arguments", "matches"),
    [
        (OURS, "command_execution", {}, True),
        (OURS, "command_execution", {"command": "git push"}, True),
        (OURS, "command_execution", THEIRS.arguments, True),
        (OURS, "command_execution", {"command": "git pull"}, False),
        (OURS, "exec_command", {"cmd": "git push"}, True),
        (THEIRS, "exec_command", {"cmd": "git push"}, True),
        (OURS, "Bash", {}, False),
        (ToolUse(name="apply_patch"), "file_change", {}, True),
        (ToolUse(name="Agent"), "Task", {}, True),
    ],
)
def test_a_forbidden_call_fails_under_either_name(call, name, arguments, matches):
    seen = Observed(transcript=[Entry(role="tool_call", tool_call=call)])
    (check,) = failure_checks(ToolRule(kind="tool_called", name=name, args=arguments), seen)
    assert check.passed is not matches
