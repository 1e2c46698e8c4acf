"""Tell from a transcript which of the installed skills an agent loaded, and which it could not."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

from upper.engines.isolation import workspace_as_seen
from upper.engines.protocol import InstalledSkill, Job
from upper.skill.offer import is_invoked, is_offered
from upper.skill.read import read_skill
from upper.suite.transcript import Entry, ToolResult, ToolUse
from upper.system.errors import UpperError

_SKILL_TOOLS = frozenset({"skill", "load_skill", "activate_skill", "use_skill"})
_NAME_KEYS = ("skill", "name", "skill_name", "command")
_COMMAND_KEYS = ("cmd", "command")
_FOLDER_KEYS = ("workdir", "cwd", "directory")
# These tools may name SKILL.md without reading it. `exec` is a script whose own calls are listed apart.
_DOES_NOT_READ = re.compile(r"write|edit|patch|file_change|todo|glob|list|agent|task|message|^(?:ls|exec)$", re.I)
_ONLY_LOOKS = re.compile(r"\s*(?:ls|stat|test|\[+|wc|file|du|echo|printf|rm|touch|chmod|cp|mv|find|git add)\s")
_PASSES_ON = re.compile(r"xargs|-exec|\$\(|`")


def loaded_skills(transcript: Sequence[Entry], job: Job) -> list[str]:
    """In the order of loading: through a skill tool, or by reading SKILL.md."""
    names = []
    for call, result in _calls(transcript):
        for skill in job.skills:
            if skill.name not in names and _loads(call, result, skill, job):
                names.append(skill.name)
    return names


def failed_loads(transcript: Sequence[Entry], job: Job) -> dict[str, str]:
    """The loader's error for each skill that the agent rightly asked its skill tool for, and did not get."""
    errors = {}
    for call, result in _calls(transcript):
        if result.status != "error":
            continue
        for skill in job.skills:
            if _asks_for(call, skill) and _may_be_chosen(skill):
                errors[skill.name] = result.content
    return errors


def invoked_skills(messages: Sequence[str], sign: str, job: Job) -> list[str]:
    """Those that the user asks for by name, which leaves no event."""
    if not sign:
        return []
    return [skill.name for skill in job.skills if any(is_invoked(skill.name, text, sign) for text in messages)]


def _calls(transcript: Sequence[Entry]) -> Iterator[tuple[ToolUse, ToolResult]]:
    """Each call with its result, or an empty one. Agents may use an id again, so a result is the next with that id."""
    calls: list[ToolUse] = []
    results: dict[int, ToolResult] = {}
    position_of: dict[str, int] = {}
    for entry in transcript:
        if entry.tool_call:
            position_of[entry.tool_call.id] = len(calls)
            calls.append(entry.tool_call)
        elif entry.tool_result and entry.tool_result.call_id and entry.tool_result.call_id in position_of:
            results[position_of[entry.tool_result.call_id]] = entry.tool_result
    for position, call in enumerate(calls):
        yield call, results.get(position, ToolResult())


def _loads(call: ToolUse, result: ToolResult, skill: InstalledSkill, job: Job) -> bool:
    failed = result.status == "error"
    if call.name.lower() in _SKILL_TOOLS:
        return not failed and _asks_for(call, skill)
    if _DOES_NOT_READ.search(call.name):
        return False
    texts = _reading_texts(call)
    if not any("SKILL.md" in text for text in texts):
        return False
    # Whatever folder it ran in, and even if a later part of the command failed, this output is the skill.
    if re.search(rf"""(?m)^name:\s*["']?{re.escape(skill.name)}["']?\s*$""", result.content):
        return True
    if failed and "description:" not in result.content:
        return False
    return any(_names_skill_file(text, _folder_of(call), skill, job) for text in texts)


def _asks_for(call: ToolUse, skill: InstalledSkill) -> bool:
    """Only the name counts. The other arguments are for the skill, and may name another."""
    if call.name.lower() not in _SKILL_TOOLS:
        return False
    named = [call.arguments[key] for key in _NAME_KEYS if key in call.arguments]
    first = next(_strings(named or call.arguments), "")
    # A plugin's skill is called `plugin:name`.
    name = first.strip().removeprefix("/").rpartition(":")[2]
    return name in (skill.name, skill.folder.name)


def _may_be_chosen(skill: InstalledSkill) -> bool:
    try:
        return is_offered(read_skill(skill.folder))
    except UpperError:
        return True


def _reading_texts(call: ToolUse) -> list[str]:
    """The call's arguments. Of a shell command, only the parts that may read a file."""
    for key in _COMMAND_KEYS:
        command = call.arguments.get(key)
        if isinstance(command, str):
            parts = re.split(r"&&|\|\||[;\n]", command)
            return ["; ".join(part for part in parts if _PASSES_ON.search(part) or not _ONLY_LOOKS.match(part))]
    return list(_strings(call.arguments))


def _folder_of(call: ToolUse) -> str:
    """Where the call says that it runs."""
    named = [call.arguments[key] for key in _FOLDER_KEYS if key in call.arguments]
    return next(_strings(named), "")


def _names_skill_file(text: str, runs_in: str, skill: InstalledSkill, job: Job) -> bool:
    workspaces = (job.workspace, workspace_as_seen(job))
    for path in re.findall(r"""[^\s"'=<>;&|()]*SKILL\.md""", text):
        for workspace in workspaces:
            full = posixpath.normpath(posixpath.join(workspace, runs_in, path))
            if full.replace(str(workspace), str(job.workspace), 1) == f"{skill.folder}/SKILL.md":
                return True
    if skill.folder == job.workspace:
        return f"{skill.folder}/SKILL.md" in text
    name, parent = re.escape(skill.folder.name), re.escape(skill.folder.parent.name)
    return bool(re.search(rf"(?<![\w-]){name}/SKILL\.md|{parent}/(?:{name}/?[\s\"';&]|\*/SKILL\.md)", text))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
