"""The other names that a tool call goes by, so that a rule matches it whichever program recorded it."""

import shlex

from upper.suite.transcript import ToolUse

_SAME_TOOL = (("apply_patch", "file_change"), ("Agent", "Task"))
_SHELL_FLAGS = ("-c", "-lc")


def spellings(call: ToolUse) -> list[ToolUse]:
    """The call itself, then the same call under its other names."""
    found = [call]
    if call.name in ("exec_command", "command_execution"):
        found += _codex_commands(call)
    for names in _SAME_TOOL:
        if call.name in names:
            found += [ToolUse(name=name, arguments=call.arguments) for name in names if name != call.name]
    return found


def without_shell(command: str) -> str:
    """The command as the model wrote it, before Codex wrapped it in `bash -lc`."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    if len(words) == 3 and words[0].endswith("sh") and words[1] in _SHELL_FLAGS:
        return words[2]
    return command


def _codex_commands(call: ToolUse) -> list[ToolUse]:
    """Codex's model calls `exec_command {cmd}`. Its events, which skill-up records, say `command_execution`."""
    written = call.arguments.get("cmd", call.arguments.get("command", ""))
    command = without_shell(str(written))
    found = [ToolUse(name="exec_command", arguments={"cmd": command})]
    for form in (command, f"/bin/bash -lc {shlex.quote(command)}", f"/bin/zsh -lc {shlex.quote(command)}"):
        found.append(ToolUse(name="command_execution", arguments={"command": form}))
    return found
