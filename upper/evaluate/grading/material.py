"""What a model judge is shown."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from upper.evaluate.grading.checks import Observed
from upper.evaluate.install import selected, skill_name_of
from upper.skill.diff import unified_diff
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import File, Snapshot
from upper.suite.model import AgentJudge, Inclusion, JudgeContext
from upper.suite.transcript import Entry
from upper.system.secrets import redact
from upper.system.text import clip

_TOOL_OUTPUT_CHARACTERS = 4000


@dataclass(frozen=True)
class Changes:
    """What the agent did to its workspace."""

    before: Snapshot
    after: Snapshot
    reported_diff: str | None = None


@dataclass(frozen=True)
class Exhibit:
    title: str
    file: str
    text: str
    mode: Inclusion


def needs_changes(judge: AgentJudge) -> bool:
    return judge.context.workspace_diff != "omit" or judge.context.generated_files != "omit"


def exhibits(judge: AgentJudge, seen: Observed, changes: Changes, *, can_open_files: bool) -> list[Exhibit]:
    context = judge.context
    found = [
        Exhibit("The agent's final reply", "final_message.txt", seen.reply or "(no reply)", context.final_message),
        Exhibit("The transcript", "transcript.txt", _transcript(seen.transcript, context), context.transcript),
        Exhibit("Changes to the workspace", "workspace.diff", _diff(changes, context), context.workspace_diff),
        Exhibit(
            "Files that the agent wrote", "generated_files.txt", _files(changes, context, can_open_files), "include"
        ),
    ]
    for number, asset in enumerate(context.attachments, 1):
        name = f"attachment-{number}-{PurePosixPath(asset.path).name}"
        title = f"An attachment from the suite's author: {asset.label or asset.path}"
        found.append(Exhibit(title, name, _text(File(asset.data)), "include"))
    return [Exhibit(it.title, it.file, redact(it.text), it.mode) for it in found if it.text and it.mode != "omit"]


def rubrics(judge: AgentJudge, tested: Snapshot) -> dict[str, str]:
    """The text of the judge's skills, for a judge that cannot load them."""
    found = {}
    for source in judge.skills:
        files = selected(source, tested if source.files is None else source.files)
        names = sorted(files, key=lambda name: name != SKILL_FILE)
        texts = [f"--- {name} ---\n{text}" for name in names if (text := files.text(name))]
        found[skill_name_of(source)] = "\n\n".join(texts)
    return found


def _transcript(entries: Sequence[Entry], context: JudgeContext) -> str:
    # A question and its answer add nothing to the request and the reply, which are shown anyway.
    if [entry.role for entry in entries] == ["user", "assistant"] and context.final_message != "omit":
        return ""
    kept = entries[-context.transcript_max_turns :] if context.transcript_max_turns else entries
    return "\n".join(map(_line, kept))


def _line(entry: Entry) -> str:
    """As JSON, so that no message can pose as another entry."""
    shown: dict[str, object] = {"role": entry.role, "turn": entry.turn}
    if entry.tool_call:
        shown |= {"tool": entry.tool_call.name, "arguments": entry.tool_call.arguments}
    elif result := entry.tool_result:
        shown |= {"status": result.status, "content": clip(result.content, _TOOL_OUTPUT_CHARACTERS)}
    else:
        shown["content"] = entry.content
    return json.dumps(shown, ensure_ascii=False, default=str)


def _diff(changes: Changes, context: JudgeContext) -> str:
    if context.workspace_diff == "omit":
        return ""
    changed = changes.before.changes_to(changes.after)
    old, new = (_texts(side, changed) for side in (changes.before, changes.after))
    lines = redact(changes.reported_diff or unified_diff(old, new)).splitlines()
    limit = context.workspace_diff_max_lines or len(lines)
    return "\n".join(lines[:limit] + ([f"[{len(lines) - limit} more lines]"] if len(lines) > limit else []))


def _texts(files: Snapshot, paths: Iterable[str]) -> Snapshot:
    return Snapshot.of_texts({path: _text(files[path]) for path in paths if path in files})


def _files(changes: Changes, context: JudgeContext, can_open_files: bool) -> str:
    if context.generated_files == "omit":
        return ""
    written = {name: file for name, file in changes.before.changes_to(changes.after).items() if file}
    if context.generated_files == "index" and (can_open_files or context.workspace_diff != "omit"):
        return "\n".join(f"{name} ({len(file.data)} bytes)" for name, file in written.items())
    share = max(500, context.max_bytes // max(1, len(written)))
    return "\n\n".join(f"--- {name} ---\n{clip(redact(_text(file)), share)}" for name, file in written.items())


def _text(file: File) -> str:
    text = file.text
    return f"[binary, {len(file.data)} bytes]" if text is None else text
