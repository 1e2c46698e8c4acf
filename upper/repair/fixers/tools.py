"""The investigating fixer's tools. Edits live in memory, so nothing that a command writes can join a patch."""

import os
import posixpath
from collections.abc import Iterator

from pydantic import BaseModel, Field

from upper.models.tool_loop import Tool, ToolFailure
from upper.repair.fixers.protocol import Brief
from upper.repair.git.links import resolve
from upper.results.events import FixerStep
from upper.skill.edit import EditError, replace_once
from upper.skill.snapshot import File, Snapshot
from upper.skill.syntax import syntax_problem
from upper.suite.model import AgentJudge, Case, ScriptJudge
from upper.suite.patterns import compile_pattern
from upper.system.events import emit
from upper.system.files import scratch_dir
from upper.system.process import run_process
from upper.system.prompts import quote
from upper.system.sandbox import confine
from upper.system.secrets import without_secrets
from upper.system.text import clip

_PAGE_LINES = 600
_MOST_MATCHES = 80
_OUTPUT_CHARACTERS = 12_000
_COMMAND_SECONDS = 120


class Read(BaseModel):
    path: str = Field(description="From the skill's folder")
    first_line: int = 1


class Search(BaseModel):
    pattern: str = Field(description="A regular expression")


class Run(BaseModel):
    command: str


class Edit(BaseModel):
    path: str
    old: str = Field(description="Text that stands exactly once in the file")
    new: str


class Write(BaseModel):
    path: str
    content: str


class Delete(BaseModel):
    path: str


class FixerTools:
    def __init__(self, brief: Brief) -> None:
        self.files = brief.files
        self._brief, self._suite = brief, brief.subject.suite
        self._cases = [failure.case for failure in brief.failures if failure.case]

    def tools(self) -> list[Tool]:
        run = (
            "Run a shell command in a throw-away copy of the skill that has your edits. The input files of each case "
            "shown are in ../inputs/<case id>/. Files that it changes are thrown away."
        )
        return [
            Tool(
                "read_file", "Read a file of the skill, or a shown case's own file, fixture or judge.", Read, self._read
            ),
            Tool("search", "Find lines in the skill's files.", Search, self._search),
            Tool("run", run, Run, self._run),
            Tool("edit_file", "Replace one exact piece of a file.", Edit, self._edit),
            Tool("write_file", "Create a file, or replace one whole.", Write, self._write),
            Tool("delete_file", "Delete a file.", Delete, self._delete),
        ]

    def _say(self, text: str) -> None:
        emit(FixerStep(self._brief.subject.skill.name, text))

    def _allowed(self, written: str) -> str:
        path = posixpath.normpath(written)
        if path.startswith(("/", "../")) or path in (".", "..") or ".git" in path.lower().split("/"):
            raise ToolFailure(f"{written} is outside the skill. Paths start at the skill's folder, as in SKILL.md.")
        path = resolve(self.files, path) or path
        if any(path.startswith(f"{other}/") or other.startswith(f"{path}/") for other in self.files):
            raise ToolFailure(f"{path} is a folder, or lies under a file. The skill has: {self._listing()}")
        if self._suite.owns(path) and path in self._brief.files:
            assets = (asset for case in self._cases for asset in _assets(case))
            ours = path in (self._suite.file, *(case.file for case in self._cases))
            if not (ours or self._brief.files[path].data in assets):
                raise ToolFailure(f"{path} belongs to cases that you are not shown.")
            self._brief.mark_seen([case.id for case in self._suite.cases if case.file == path])
        return path

    def _listing(self) -> str:
        return clip(", ".join(path for path in self.files if not self._suite.owns(path)), 2000)

    def _text(self, path: str) -> str:
        if path not in self.files:
            raise ToolFailure(f"There is no {path}. The skill has: {self._listing()}")
        if (text := self.files.text(path)) is None:
            raise ToolFailure(f"{path} is a link or is not text.")
        return text

    def _read(self, call: Read) -> str:
        self._say(f"read {call.path}")
        lines = self._text(self._allowed(call.path)).split("\n")
        first = max(call.first_line, 1) - 1
        page = quote(clip("\n".join(lines[first : first + _PAGE_LINES]), 60_000), "file")
        more = len(lines) > first + _PAGE_LINES
        return f"{page}\nIt has {len(lines)} lines; go on at {first + _PAGE_LINES + 1}." if more else page

    def _search(self, call: Search) -> str:
        self._say(f"search {call.pattern}")
        try:
            pattern = compile_pattern(call.pattern)
        except ValueError as error:
            raise ToolFailure(f"That is not a valid pattern: {error}") from error
        matches = [
            f"{path}:{number}: {clip(line, 240)}"
            for path, file in self.files.items()
            if not self._suite.owns(path)
            for number, line in enumerate((file.text or "").split("\n"), 1)
            if pattern.search(line)
        ]
        return quote("\n".join(matches[:_MOST_MATCHES]), "matches") if matches else "No line matches."

    def _run(self, call: Run) -> str:
        self._say(f"run {clip(call.command, 120)}")
        subject = self._brief.subject
        edits = self._brief.files.changes_to(self.files)
        with scratch_dir() as scratch:
            copy = scratch / "skill"
            subject.installed.changed(edits).select(self._for_the_shell).write(copy)
            for case in self._cases:
                _inputs(case).write(scratch / "inputs" / case.id)
            env = without_secrets({**os.environ, **self._suite.settings.environment.env}) | {"PWD": str(copy)}
            argv = confine(["bash", "-c", call.command], writable=[scratch], hidden=self._brief.hidden)
            done = run_process(argv, cwd=copy, env=env, timeout=_COMMAND_SECONDS)
        ending = f"Stopped after {_COMMAND_SECONDS} s." if done.timed_out else f"Exit code {done.exit_code}."
        return f"{ending}\n{quote(clip(done.stdout + done.stderr, _OUTPUT_CHARACTERS), 'output')}"

    def _for_the_shell(self, path: str) -> bool:
        private = path not in self.files and posixpath.basename(path).startswith(".env")
        return not (private or self._suite.owns(path))

    def _edit(self, call: Edit) -> str:
        self._say(f"edit {call.path}")
        path = self._allowed(call.path)
        try:
            return self._save(path, replace_once(self._text(path), call.old, call.new))
        except EditError as error:
            raise ToolFailure(error.message) from error

    def _write(self, call: Write) -> str:
        self._say(f"write {call.path}")
        return self._save(self._allowed(call.path), call.content)

    def _save(self, path: str, text: str) -> str:
        if path in self.files and self.files[path].link:
            raise ToolFailure(f"{path} is a link that leads out of the skill, so no patch can change it.")
        self.files = self.files.with_text(path, text.replace("\r\n", "\n"))
        problem = syntax_problem(path, self.files[path])
        return f"Saved, but it does not parse: {problem}" if problem else "Saved."

    def _delete(self, call: Delete) -> str:
        self._say(f"delete {call.path}")
        if (path := self._allowed(call.path)) not in self.files:
            raise ToolFailure(f"There is no {path}.")
        self.files = self.files.changed({path: None})
        return "Deleted."


def _inputs(case: Case) -> Snapshot:
    given = {path: File(data, data.startswith(b"#!")) for path, data in case.context.files.items()}
    return (case.context.repo_fixture or Snapshot()).changed(given)


def _assets(case: Case) -> Iterator[bytes]:
    yield from (file.data for file in _inputs(case).values())
    if case.expect.golden_file:
        yield case.expect.golden_file.data
    for judge in case.judges:
        if isinstance(judge, ScriptJudge):
            yield judge.script.data
        elif isinstance(judge, AgentJudge):
            yield from (attachment.data for attachment in judge.context.attachments)
