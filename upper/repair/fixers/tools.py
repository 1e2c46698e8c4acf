"""The investigating fixer's tools. Edits live in memory, so no file joins a patch unless the fixer names it."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic import BaseModel, Field

from upper.documents import Picture
from upper.investigate.shell import Shell
from upper.investigate.tools import InvestigatingTools, input_files, is_dotenv
from upper.models.tool_loop import Tool, ToolFailure
from upper.repair.fixers.protocol import Brief
from upper.repair.git.links import resolve
from upper.skill.edit import EditError, replace_once
from upper.skill.snapshot import File, Snapshot
from upper.skill.syntax import syntax_problem
from upper.suite.model import AgentJudge, Case, ScriptJudge
from upper.system.text import plural

_PICTURES_IN_A_BRIEFING = 4
_COPY = "Create or replace a file with text that `run` wrote to ../work/. Use it to make many edits by script."


class Edit(BaseModel):
    path: str
    old: str = Field(description="Text that stands exactly once in the file, unless `every` is set")
    new: str
    every: bool = Field(False, description="Replace it wherever it stands in this file")


class Write(BaseModel):
    path: str
    content: str


class Copy(BaseModel):
    source: str = Field(description="Such as ../work/renumbered.md")
    path: str


class Delete(BaseModel):
    path: str


class FixerTools(InvestigatingTools):
    """Adds edits, and each shown case's input files and what its failed trial produced."""

    def __init__(self, brief: Brief) -> None:
        super().__init__(Shell(brief.subject, brief.hidden), brief.files)
        self._brief = brief
        self._suite = brief.subject.suite
        self._cases = [failure.case for failure in brief.failures if failure.case]
        for case in self._cases:
            self.shell.beside[f"inputs/{case.id}"] = input_files(case)
        for trial in brief.trials:
            produced = {name: File(data) for name, data in trial.produced_files.items()}
            if produced:
                self.shell.beside[f"outputs/{trial.case_id}"] = Snapshot(produced)

    def tools(self) -> list[Tool]:
        return [
            *super().tools(),
            Tool("edit_file", "Replace an exact piece of a file.", Edit, self._edit),
            Tool("write_file", "Create a file, or replace one whole.", Write, self._write),
            Tool("copy_file", _COPY, Copy, self._copy),
            Tool("delete_file", "Delete a file.", Delete, self._delete),
        ]

    def first_pictures(self) -> list[Picture]:
        """Return a few pictures of what the failed trials produced. `read_file` shows the rest."""
        pictures = []
        for trial in self._brief.trials:
            for picture in trial.show_produced_files(room=0).pictures:
                pictures.append(replace(picture, label=f"../outputs/{trial.case_id}/{picture.label}"))
        return pictures[:_PICTURES_IN_A_BRIEFING]

    def allowed(self, written: str) -> str:
        path = super().allowed(written)
        path = resolve(self.files, path) or path
        if any(path.startswith(f"{other}/") or other.startswith(f"{path}/") for other in self.files):
            raise ToolFailure(f"{path} is a folder, or lies under a file. The skill has: {self.listing()}")
        if self._suite.owns(path) and path in self._brief.files:
            assets = (asset for case in self._cases for asset in _assets(case))
            ours = path in (self._suite.file, *(case.file for case in self._cases))
            if not (ours or self._brief.files[path].data in assets):
                raise ToolFailure(f"{path} belongs to cases that you are not shown.")
            self._brief.mark_seen([case.id for case in self._suite.cases if case.file == path])
        return path

    def files_for_the_shell(self) -> Snapshot:
        """Return the installed skill with the edits. A .env file is there only if it is committed."""

        def wanted(path: str) -> bool:
            private = is_dotenv(path) and path not in self.files
            return not (private or self._suite.owns(path))

        edits = self._brief.files.changes_to(self.files)
        return self.subject.installed.changed(edits).select(wanted)

    def _text(self, path: str) -> str:
        if path not in self.files:
            raise ToolFailure(f"There is no {path}. The skill has: {self.listing()}")
        text = self.files.text(path)
        if text is None:
            raise ToolFailure(f"{path} is a link or is not text.")
        return text

    def _edit(self, call: Edit) -> str:
        self.say(f"edit {call.path}")
        path = self.allowed(call.path)
        text = self._text(path)
        if call.every and call.old and call.old in text:
            saved = self._save(path, text.replace(call.old, call.new))
            return f"Replaced it in {plural(text.count(call.old), 'place')}. {saved}"
        try:
            return self._save(path, replace_once(text, call.old, call.new))
        except EditError as error:
            raise ToolFailure(error.message) from error

    def _write(self, call: Write) -> str:
        self.say(f"write {call.path}")
        return self._save(self.allowed(call.path), call.content)

    def _copy(self, call: Copy) -> str:
        self.say(f"copy {call.source} to {call.path}")
        text = self.file_at(call.source).text
        if text is None:
            raise ToolFailure(f"{call.source} is not text.")
        return self._save(self.allowed(call.path), text)

    def _save(self, path: str, text: str) -> str:
        if path in self.files and self.files[path].link:
            raise ToolFailure(f"{path} is a link that leads out of the skill, so no patch can change it.")
        self.files = self.files.with_text(path, text.replace("\r\n", "\n"))
        problem = syntax_problem(path, self.files[path])
        return f"Saved, but it does not parse: {problem}" if problem else "Saved."

    def _delete(self, call: Delete) -> str:
        self.say(f"delete {call.path}")
        if (path := self.allowed(call.path)) not in self.files:
            raise ToolFailure(f"There is no {path}.")
        self.files = self.files.changed({path: None})
        return "Deleted."


def _assets(case: Case) -> Iterator[bytes]:
    yield from (file.data for file in input_files(case).values())
    if case.expect.golden_file:
        yield case.expect.golden_file.data
    for judge in case.judges:
        if isinstance(judge, ScriptJudge):
            yield judge.script.data
        elif isinstance(judge, AgentJudge):
            yield from (attachment.data for attachment in judge.context.attachments)
