"""What a fixer writes down for itself, since each step starts it afresh."""

from pathlib import Path

from pydantic import BaseModel, Field

from upper.models.tool_loop import Tool
from upper.system.files import write_atomic
from upper.system.secrets import redact
from upper.system.text import read_text


class KeepNotes(BaseModel):
    notes: str = Field(max_length=6000, description="They replace your earlier notes.")


class FixerNotes:
    def __init__(self, repair_folder: Path) -> None:
        self._file = repair_folder / "fixer-notes.txt"

    @property
    def text(self) -> str:
        return read_text(self._file) if self._file.is_file() else ""

    @property
    def tool(self) -> Tool:
        return Tool(
            "keep_notes", "Write notes for yourself, which you get back at the next step.", KeepNotes, self._keep
        )

    def _keep(self, call: KeepNotes) -> str:
        write_atomic(self._file, redact(call.notes))
        return "Kept."
