"""The transcript as a model judge reads it: without the skill's text, or anything that it is shown elsewhere."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from upper.evaluate.grading.blinding import without_skill_text
from upper.evaluate.grading.checks import Observed
from upper.skill.snapshot import Snapshot
from upper.suite.model import JudgeContext
from upper.suite.transcript import Entry
from upper.system.text import clip

TOOL_TEXT_CHARACTERS = 4000
_WORTH_A_POINTER = 80


def transcript_text(
    seen: Observed, context: JudgeContext, skill: Snapshot, shown_files: Mapping[str, bytes]
) -> tuple[str, bool]:
    """Return a line for each entry, and whether a tool's text had to be cut."""
    entries = without_skill_text(seen.transcript, skill)
    if context.final_message != "omit":
        entries = _without_final_reply(entries, seen.reply)
    if sum(entry.role == "user" for entry in entries) == 1:
        entries = [entry for entry in entries if entry.role != "user"]
    if context.transcript_max_turns:
        entries = entries[-context.transcript_max_turns :]
    writer = _LineWriter({data.decode(errors="replace").strip(): name for name, data in shown_files.items()})
    lines = [writer.line(entry) for entry in entries]
    return "\n".join(lines), writer.has_cut


def _without_final_reply(entries: Sequence[Entry], reply: str) -> list[Entry]:
    for position in reversed(range(len(entries))):
        entry = entries[position]
        if entry.role == "assistant" and (entry.content or "").strip() == reply.strip():
            return [*entries[:position], *entries[position + 1 :]]
    return list(entries)


@dataclass
class _LineWriter:
    file_by_text: dict[str, str]
    has_cut: bool = False

    def line(self, entry: Entry) -> str:
        """As JSON, so that no message can pose as another entry."""
        shown: dict[str, object] = {"role": entry.role, "turn": entry.turn}
        if entry.tool_call:
            shown["tool"] = entry.tool_call.name
            shown["arguments"] = {key: self._once(value) for key, value in entry.tool_call.arguments.items()}
        elif entry.tool_result:
            content = str(self._once(entry.tool_result.content))
            self.has_cut |= len(content) > TOOL_TEXT_CHARACTERS
            shown["status"] = entry.tool_result.status
            shown["content"] = clip(content, TOOL_TEXT_CHARACTERS)
        else:
            shown["content"] = entry.content
        return json.dumps(shown, ensure_ascii=False, default=str)

    def _once(self, value: object) -> object:
        if isinstance(value, str) and len(value) > _WORTH_A_POINTER and value.strip() in self.file_by_text:
            return f"[the contents of {self.file_by_text[value.strip()]}, as shown among the files]"
        return value
