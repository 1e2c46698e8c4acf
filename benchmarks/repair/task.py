"""A task: a broken skill, what is wrong with it, and two sets of cases."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict

from upper.results.repair import Cause
from upper.skill.edit import replace_once
from upper.skill.snapshot import Snapshot

TASKS = Path(__file__).parent / "tasks"


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Fault(Part):
    cause: Cause
    what: str
    also: list[Cause] = []
    """Other names that are as true."""
    mendable: bool = True
    """If not, the right result is a blocker."""

    @property
    def names(self) -> set[Cause]:
        return {self.cause, *self.also}


class TaskCase(Part):
    prompt: str
    files: dict[str, str] = {}
    expect: dict[str, list[str]] = {}
    matches: list[str] = []
    judge: dict[str, Any] | None = None
    should_trigger: bool | None = None


class Edit(Part):
    file: str
    new: str
    old: str | None = None
    """None creates the file."""


class Task(Part):
    name: str
    engine: Literal["command", "prompt", "builtin"]
    embedded: bool = False
    """Short enough for the embedded model, as both the tested model and the fixer."""
    faults: list[Fault]
    visible: dict[str, TaskCase]
    hidden: dict[str, TaskCase]
    suite_files: dict[str, str] = {}
    repair: list[Edit] = []
    """Only the self-check reads it."""

    @property
    def mendable(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.mendable]

    @property
    def unmendable(self) -> list[Fault]:
        return [fault for fault in self.faults if not fault.mendable]

    def shipped(self) -> Snapshot:
        return Snapshot.read(TASKS / self.name / "skill")

    def repaired(self) -> Snapshot:
        files = self.shipped()
        for edit in self.repair:
            text = edit.new if edit.old is None else replace_once(files.text(edit.file) or "", edit.old, edit.new)
            files = files.with_text(edit.file, text)
        return files


def load_tasks() -> list[Task]:
    files = sorted(TASKS.glob("*/task.yaml"))
    return [Task(name=file.parent.name, **yaml.safe_load(file.read_text(encoding="utf-8"))) for file in files]
