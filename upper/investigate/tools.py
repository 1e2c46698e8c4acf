"""The tools `read_file`, `search` and `run`, which the fixer, the eval writer and an audit share."""

import posixpath
from collections import Counter

from pydantic import BaseModel, Field

from upper.documents import read_document
from upper.investigate.shell import WORK, Shell, format_command_result
from upper.models.tool_loop import Tool, ToolFailure, ToolOutput
from upper.results.events import FixerStep
from upper.skill.snapshot import File, Snapshot
from upper.suite.model import Case
from upper.suite.patterns import compile_pattern
from upper.system.events import emit
from upper.system.prompts import quote
from upper.system.text import clip

_PAGE_LINES = 600
_PAGE_CHARACTERS = 60_000
_MOST_MATCHES = 80
_READ = (
    "Read a file of the skill, or one beside it, such as ../work/out.pdf. "
    "PDF, docx, xlsx, pptx, images and archives are shown as text and pictures."
)
_RUN = (
    "Run a shell command in a throw-away copy of the skill as it now is. "
    "Files that it writes to ../work/ are kept for later calls. All other changes are thrown away."
)


class Read(BaseModel):
    path: str = Field(description="From the skill's folder")
    first_line: int = 1


class Search(BaseModel):
    pattern: str = Field(description="A regular expression")


class Run(BaseModel):
    command: str


class InvestigatingTools:
    """Lets a model look into one version of a skill. Nothing here changes the user's files."""

    def __init__(self, shell: Shell, files: Snapshot | None = None) -> None:
        """`files` are what can be read. They default to the skill as it is installed, without its suite."""
        self.shell = shell
        self.subject = shell.subject
        self.files = self.subject.installed if files is None else files

    def tools(self) -> list[Tool]:
        run = _RUN
        if self.shell.beside:
            run += f" Beside the skill are: {clip(', '.join(f'../{name}/' for name in self.shell.beside), 1500)}."
        if not self.shell.network:
            run += " There is no network."
        return [
            Tool("read_file", _READ, Read, self._read),
            Tool("search", "Find lines in the skill's files.", Search, self._search),
            Tool("run", run, Run, self._run),
        ]

    def file_at(self, written: str) -> File:
        """Return the file of the skill, or beside it, that a model named. Raises ToolFailure."""
        path = posixpath.normpath(written)
        beside = self._files_beside()
        if path in beside:
            return beside[path]
        if path.startswith(tuple(f"../{name}/" for name in (WORK, *self.shell.beside))):
            raise ToolFailure(
                f"There is no {path}. Beside the skill are: {clip(', '.join(beside), 2000) or 'no files'}"
            )
        path = self.allowed(written)
        if path not in self.files:
            raise ToolFailure(f"There is no {path}. The skill has: {self.listing()}")
        if self.files[path].link:
            raise ToolFailure(f"{path} is a link that leads out of the skill.")
        return self.files[path]

    def allowed(self, written: str) -> str:
        """Return the path within the skill that a model means. Raises ToolFailure if it may not go there."""
        path = posixpath.normpath(written)
        if path.startswith(("/", "../")) or path in (".", "..") or ".git" in path.lower().split("/"):
            raise ToolFailure(f"{written} is outside the skill. Paths start at the skill's folder, as in SKILL.md.")
        return path

    def files_for_the_shell(self) -> Snapshot:
        """Return the skill as a command gets it: without its suite, or a .env file that may hold the user's keys."""
        return self.files.select(lambda path: not (self.subject.suite.owns(path) or is_dotenv(path)))

    def listing(self) -> str:
        return clip(", ".join(path for path in self.files if not self.subject.suite.owns(path)), 2000)

    def say(self, text: str) -> None:
        emit(FixerStep(self.subject.skill.name, text))

    def _files_beside(self) -> dict[str, File]:
        found = {}
        for folder, files in {**self.shell.beside, WORK: self.shell.work}.items():
            for name, file in files.items():
                found[f"../{folder}/{name}"] = file
        return found

    def _read(self, call: Read) -> ToolOutput:
        self.say(f"read {call.path}")
        file = self.file_at(call.path)
        text = file.text
        pictures = []
        # A file of the skill is shown exactly, since an edit has to quote it.
        if text is None or call.path.lower().endswith(".pdf"):
            document = read_document(call.path, file.data)
            text = document.text_with_notes
            pictures = document.pictures
        lines = text.split("\n")
        first = max(call.first_line, 1) - 1
        page = quote(clip("\n".join(lines[first : first + _PAGE_LINES]), _PAGE_CHARACTERS), "file")
        if len(lines) > first + _PAGE_LINES:
            page += f"\nIt has {len(lines)} lines; go on at {first + _PAGE_LINES + 1}."
        return ToolOutput(page, pictures if first == 0 else [])

    def _search(self, call: Search) -> str:
        self.say(f"search {call.pattern}")
        try:
            pattern = compile_pattern(call.pattern)
        except ValueError as error:
            raise ToolFailure(f"That is not a valid pattern: {error}") from error
        matches: list[str] = []
        left_out: Counter[str] = Counter()
        for path, file in self.files.items():
            if self.subject.suite.owns(path):
                continue
            for number, line in enumerate((file.text or "").split("\n"), 1):
                if not pattern.search(line):
                    continue
                if len(matches) < _MOST_MATCHES:
                    matches.append(f"{path}:{number}: {clip(line, 240)}")
                else:
                    left_out[path] += 1
        if not matches:
            return "No line matches."
        more = [f"{path}: {count} more, not shown" for path, count in left_out.items()]
        return quote("\n".join(matches + more), "matches")

    def _run(self, call: Run) -> str:
        self.say(f"run {clip(call.command, 120)}")
        return format_command_result(self.shell.run(call.command, self.files_for_the_shell()))


def is_dotenv(path: str) -> bool:
    return posixpath.basename(path).startswith(".env")


def input_files(case: Case) -> Snapshot:
    """Return the files that a case's working folder starts with."""
    given = {path: File(data, data.startswith(b"#!")) for path, data in case.context.files.items()}
    return (case.context.repo_fixture or Snapshot()).changed(given)
