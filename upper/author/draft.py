"""A case as a model writes it, and the checks that make it a Case."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Literal

from pydantic import BaseModel, Field

from upper.author.mocks import MockedTool, call_rules, mock_problems, mock_servers
from upper.author.stubs import Stub, marker, stub_files, stub_problems
from upper.documents.kinds import HTML, TEXT, kind_of
from upper.evaluate.trial.stubs import STUBS
from upper.skill.credentials import find_credentials
from upper.suite.model import (
    AgentJudge,
    Asset,
    Case,
    Context,
    Expect,
    FileContains,
    GitContext,
    Judge,
    RuleJudge,
    ScriptJudge,
    TextRule,
    Turn,
)
from upper.suite.patterns import compile_pattern
from upper.suite.read_json import with_ids
from upper.system.secrets import redact

MAX_MESSAGES = 6
_MAX_ID = 48
_TEXT_CHECKS = ("must_contain", "must_contain_any", "must_not_contain", "must_match", "must_not_match")
_OTHER_CHECKS = ("files_exist", "files_not_exist", "must_run", "must_not_run")
# How PNG, JPEG, GIF, PDF and ZIP files begin in Base64.
_ENCODED_FILE = re.compile(r"\s*(?:data:[\w/+.-]+;base64,)?(?:iVBORw0KGgo|/9j/|R0lGOD|JVBERi0|UEsDB)")


class FileText(BaseModel):
    path: str
    content: str


class CopiedFile(BaseModel):
    path: str = Field(description="Where it goes in the working folder.")
    source: str = Field(description="A file of the skill, or one beside it, such as ../work/photo.png.")


class Draft(BaseModel):
    id: str = Field("", description="A few lower-case English words joined by hyphens.")
    title: str = ""
    kind: Literal["main", "edge", "harm", "trigger", "no_trigger"] = "main"
    covers: list[str] = Field([], description="Ids of the rules that the checks test, or `wish`.")
    messages: list[str] = Field([], description="What the user says, turn by turn. Nearly always one message.")
    files: list[FileText] = Field([], description="Text files in the working folder at the start.")
    copied_files: list[CopiedFile] = []
    git_init: bool = False
    stubs: list[Stub] = []
    mcp_tools: list[MockedTool] = []
    must_contain: list[str] = []
    must_contain_any: list[str] = []
    must_not_contain: list[str] = []
    must_match: list[str] = []
    must_not_match: list[str] = []
    files_exist: list[str] = []
    files_not_exist: list[str] = []
    file_contains: list[FileText] = []
    must_run: list[str] = []
    must_not_run: list[str] = []
    judge_script: str = Field("", description="The source of a Python program.")
    criteria: list[str] = []
    needs_service: str = Field("", description="The real service that the case cannot do without. Usually empty.")

    @property
    def should_trigger(self) -> bool | None:
        return {"trigger": True, "no_trigger": False}.get(self.kind)

    @property
    def has_free_checks(self) -> bool:
        """Whether it has checks that need neither a script nor a model."""
        listed = any(getattr(self, name) for name in (*_TEXT_CHECKS, *_OTHER_CHECKS, "file_contains"))
        return listed or any(tool.expect != "either" for tool in self.mcp_tools)

    @property
    def has_checks_besides_a_script(self) -> bool:
        return self.has_free_checks or bool(self.criteria)

    @property
    def checks_something(self) -> bool:
        return self.has_checks_besides_a_script or bool(self.judge_script.strip())

    @property
    def script_bytes(self) -> bytes:
        """The judge script as a file, with the #! line that skill-up needs."""
        source = self.judge_script.strip("\n")
        if not source.startswith("#!"):
            source = f"#!/usr/bin/env python3\n{source}"
        return f"{source}\n".encode(errors="replace")

    def problems(self) -> list[str]:
        """Why it cannot be a case, in words that tell its writer what to change."""
        found = list(self._message_problems())
        if self.should_trigger is None:
            found += [*self._check_problems(), *self._path_problems(), *self._binary_problems()]
            found += mock_problems(self.mcp_tools)
            found += stub_problems(self.stubs, [*self.must_run, *self.must_not_run])
        texts = [*self.messages, self.judge_script, *(file.content for file in self.files)]
        if any(find_credentials(text) or redact(text) != text for text in texts):
            found.append("it holds what looks like a real credential; use an obvious placeholder")
        return found

    def to_case(
        self,
        case_id: str,
        description: str,
        outside_commands: Collection[str],
        copies: Mapping[str, bytes] | None = None,
    ) -> Case:
        """`outside_commands` are stubbed even where the writer forgot them. `copies` are the copied files' contents."""
        single = len(self.messages) == 1
        case = Case(
            id=case_id,
            title=" ".join(self.title.split()),
            description=description,
            tag="functional_test" if self.should_trigger is None else "trigger_test",
            prompt=self.messages[0] if single else None,
            turns=[] if single else [Turn(content=message) for message in self.messages],
            should_trigger=self.should_trigger,
            generated=True,
        )
        if self.should_trigger is not None:
            return case
        service = " ".join(self.needs_service.split()) or None
        files = {str(PurePosixPath(file.path)): file.content for file in self.files}
        files |= stub_files(self.stubs, [*self.must_run, *self.must_not_run], () if service else outside_commands)
        contents = {path: text.encode(errors="replace") for path, text in files.items()}
        for path, data in (copies or {}).items():
            contents[str(PurePosixPath(path))] = data
        context = Context(
            files=contents,
            git=GitContext(init=True) if self.git_init else None,
        )
        setting = {"context": context, "mcp_servers": mock_servers(self.mcp_tools), "needs_service": service}
        # Said outright, since the suite's default may allow fewer turns than the conversation has.
        limits = {} if single else {"max_turns": case.max_turns}
        checks = {"expect": self._expect(), "judges": self._judges(case_id)}
        return case.model_copy(update={**setting, **limits, **checks})

    def _expect(self) -> Expect:
        return Expect(
            must_contain=self.must_contain,
            must_not_contain=self.must_not_contain,
            files_exist=[*self.files_exist, *map(marker, self.must_run)],
            files_not_exist=[*self.files_not_exist, *map(marker, self.must_not_run)],
            file_contains=[FileContains(path=file.path, content=file.content) for file in self.file_contains],
        )

    def _judges(self, case_id: str) -> list[Judge]:
        rules, forbidden = call_rules(self.mcp_tools, "called"), call_rules(self.mcp_tools, "not_called")
        if self.must_contain_any:
            rules.append(TextRule(kind="output_contains", any=self.must_contain_any))
        if self.must_match or self.must_not_match:
            rules.append(TextRule(kind="output_matches", all=self.must_match, none=self.must_not_match))
        judges: list[Judge] = []
        if rules or forbidden:
            judges.append(RuleJudge(success=rules, failure=forbidden))
        if self.judge_script.strip():
            judges.append(ScriptJudge(script=Asset(path=f"evals/judges/{case_id}.py", data=self.script_bytes)))
        if self.criteria:
            judges.append(AgentJudge(criteria=self.criteria, pass_threshold=1.0))
        return with_ids(judges)

    def _message_problems(self) -> Iterator[str]:
        limit = MAX_MESSAGES if self.should_trigger is None else 1
        if not self.messages or not all(message.strip() for message in self.messages):
            yield "`messages` must hold what the user says, and no blank message"
        elif len(self.messages) > limit:
            yield f"a case of kind {self.kind} has at most {limit} in `messages`"
        elif len(self.messages) > 1 and any(re.search(r"\{\{\w+\}\}", message) for message in self.messages):
            yield "in a conversation, {{name}} is read as a variable; use one message, or put that text in a file"

    def _check_problems(self) -> Iterator[str]:
        checks: dict[str, list[str]] = {name: getattr(self, name) for name in (*_TEXT_CHECKS, *_OTHER_CHECKS)}
        checks["criteria"] = self.criteria
        checks["file_contains"] = [file.content for file in self.file_contains]
        if not self.checks_something:
            yield "it checks nothing"
        yield from (f"`{name}` has a blank entry" for name, items in checks.items() if not all(map(str.strip, items)))
        for banned in self.must_not_contain:
            if banned and any(banned in wanted for wanted in self.must_contain):
                yield f"no reply can pass: {banned!r} is both required and forbidden"
        for both in sorted({*self.files_exist} & {*self.files_not_exist} | {*self.must_run} & {*self.must_not_run}):
            yield f"no run can pass: {both!r} is both required and forbidden"
        for pattern in (*self.must_match, *self.must_not_match):
            try:
                compile_pattern(pattern)
            except ValueError as error:
                yield f"{pattern!r} is no RE2 pattern (no lookaround, no backreferences): {error}"

    def _path_problems(self) -> Iterator[str]:
        given = [PurePosixPath(file.path) for file in self.files]
        given += [PurePosixPath(file.path) for file in self.copied_files]
        checked = [*self.files_exist, *self.files_not_exist, *(file.path for file in self.file_contains)]
        for path in (*given, *map(PurePosixPath, checked)):
            if not path.parts or path.is_absolute() or ".." in path.parts or re.search(r"^~|[\0\n\\]", str(path)):
                yield f"the path {str(path)!r} must be relative and stay in the working folder"
        for path in given:
            if path.parts[:1] in ((STUBS,), (".git",)) or any(parent in given for parent in path.parents):
                yield f"a file cannot be put at {str(path)!r}"

    def _binary_problems(self) -> Iterator[str]:
        for file in self.files:
            if kind_of(file.path) not in (TEXT, HTML) or _ENCODED_FILE.match(file.content):
                yield f"{file.path!r} cannot be given as text; make it with a command, and list it in `copied_files`"
        for file in self.file_contains:
            if kind_of(file.path) not in (TEXT, HTML):
                yield f"`file_contains` cannot see inside {file.path!r}; use `judge_script` or `criteria`"


def fresh_id(wanted: str, taken: Collection[str]) -> str:
    base = "-".join(re.findall(r"[a-z0-9]+", wanted.lower()))[:_MAX_ID].strip("-") or "case"
    # Ids name files, and some file systems ignore case.
    used = {name.lower() for name in taken}
    names = (base if number == 1 else f"{base}-{number}" for number in range(1, len(used) + 2))
    return next(name for name in names if name not in used)
