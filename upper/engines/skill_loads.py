"""Tell from a transcript which of the installed skills an agent loaded."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from upper.engines.protocol import InstalledSkill, Job
from upper.suite.transcript import Entry, ToolUse

_SKILL_TOOLS = frozenset({"skill", "load_skill", "activate_skill", "use_skill"})
_WRITES = re.compile(r"write|edit|patch|file_change|todo", re.IGNORECASE)
_LISTS = re.compile(r"glob|list|^ls$", re.IGNORECASE)


def loaded_skills(transcript: Sequence[Entry], job: Job) -> list[str]:
    """In the order of loading: through a skill tool, or by reading SKILL.md."""
    failed = {
        result.call_id
        for entry in transcript
        if (result := entry.tool_result) and result.call_id and result.status == "error"
        # `cat SKILL.md && run-something` fails as a whole, yet the skill was read.
        and "description:" not in result.content
    }  # fmt: skip
    calls = [call for entry in transcript if (call := entry.tool_call) and call.id not in failed]
    names = [skill.name for call in calls for skill in job.skills if _loads(call, skill, job.workspace)]
    return list(dict.fromkeys(names))


def invoked_skills(messages: Sequence[str], sign: str, job: Job) -> list[str]:
    """Those that the user loads by name, which leaves no event: `/name` opens a message, `$name` is anywhere."""
    start = "^" if sign == "/" else r"(?<!\w)"
    return [
        skill.name
        for skill in job.skills
        if sign and any(re.search(rf"{start}{re.escape(sign + skill.name)}(?![\w/-])", text) for text in messages)
    ]


def _loads(call: ToolUse, skill: InstalledSkill, workspace: Path) -> bool:
    texts = list(_strings(call.arguments))
    if call.name.lower() in _SKILL_TOOLS:
        return any(text.removeprefix("/") in (skill.name, skill.folder.name) for text in texts)
    if _WRITES.search(call.name) or _LISTS.search(call.name):
        return False
    return any(_names_skill_file(text, skill.folder, workspace) for text in texts)


def _names_skill_file(text: str, folder: Path, workspace: Path) -> bool:
    if "SKILL.md" not in text:
        return False
    if folder == workspace:
        return f"{folder}/SKILL.md" in text or bool(re.search(r"(?<![\w/.-])(?:\./)?SKILL\.md", text))
    name, parent = re.escape(folder.name), re.escape(folder.parent.name)
    return bool(re.search(rf"(?<![\w-]){name}/SKILL\.md|{parent}/(?:{name}/?[\s\"';&]|\*/SKILL\.md)", text))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
