"""Take the tested skill's own text out of a transcript, so that a judge cannot tell one version from another."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from upper.skill.snapshot import Snapshot
from upper.suite.transcript import Entry, ToolResult, ToolUse

LEFT_OUT = "[the skill's own text]"
_SKILL_TOOLS = frozenset({"skill", "load_skill", "activate_skill", "use_skill"})
# What file tools and grep put before a line: its file, its number, or both.
_LINE_PREFIX = re.compile(r"^\s*(?:\S+\.\w+[:-])?(?:(?:Line )?\d+(?:[\t→|:-]|$))?")
_PROSE = (".md", ".mdx", ".txt", ".rst")
_LINES_OF_A_NAMED_SCRIPT = 5
_LINES_OF_AN_UNNAMED_FILE = 8


def without_skill_text(entries: Sequence[Entry], skill: Snapshot) -> list[Entry]:
    """Return the transcript without what loading the skill, or reading its files, gave the agent.

    The calls stay, and so does what the skill's scripts printed.
    """
    if not any(entry.tool_result for entry in entries):
        return list(entries)
    lines_by_file = _lines_by_file(skill)
    calls: dict[str, ToolUse] = {}
    blinded = []
    for entry in entries:
        if entry.tool_call:
            calls[entry.tool_call.id] = entry.tool_call
        result = entry.tool_result
        if result:
            content = _blinded(result, calls.get(result.call_id), lines_by_file)
            entry = entry.model_copy(update={"tool_result": result.model_copy(update={"content": content})})
        blinded.append(entry)
    return blinded


def _lines_by_file(skill: Snapshot) -> dict[str, set[str]]:
    found = {}
    for path, file in skill.items():
        text = file.text
        if text:
            found[path] = {line.strip() for line in text.split("\n") if line.strip()}
    return found


def _blinded(result: ToolResult, call: ToolUse | None, lines_by_file: dict[str, set[str]]) -> str:
    if call and call.name.lower() in _SKILL_TOOLS and result.status != "error":
        return LEFT_OUT
    arguments = json.dumps(call.arguments, ensure_ascii=False, default=str) if call else ""
    lines = result.content.split("\n")
    printed = {form for line in lines for form in _forms(line)}
    hidden: set[str] = set()
    for path, own_lines in lines_by_file.items():
        shared = own_lines & printed
        if shared and len(shared) >= _lines_that_show_a_reading(path, own_lines, arguments, result.content):
            hidden |= shared
    kept: list[str] = []
    for line in lines:
        forms = _forms(line)
        in_a_gap = kept[-1:] == [LEFT_OUT]
        if in_a_gap and ("" in forms or forms & hidden):
            continue
        kept.append(LEFT_OUT if forms & hidden else line)
    return "\n".join(kept)


def _lines_that_show_a_reading(path: str, own_lines: set[str], arguments: str, content: str) -> int:
    """A script's output may match an example in the skill, or a string in the script. That is no reading of either."""
    name = PurePosixPath(path).name
    is_prose = name.lower().endswith(_PROSE)
    is_named = name in arguments or (is_prose and f"{name}:" in content)
    if not is_named:
        return max(_LINES_OF_AN_UNNAMED_FILE, len(own_lines) * 3 // 4)
    if is_prose:
        return 1
    return min(_LINES_OF_A_NAMED_SCRIPT, len(own_lines))


def _forms(line: str) -> set[str]:
    return {line.strip(), _LINE_PREFIX.sub("", line).strip()}
