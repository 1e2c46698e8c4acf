"""A case as a model writes it, and the checks that make it a Case."""

import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath
from typing import Literal

from pydantic import BaseModel, Field

from upper.author.mocks import MockedTool, call_rules, mock_problems, mock_servers
from upper.author.stubs import Stub, marker, stub_files, stub_problems
from upper.evaluate.trial.stubs import STUBS
from upper.skill.credentials import find_credentials
from upper.suite.model import (
    AgentJudge,
    Case,
    Context,
    Expect,
    FileContains,
    GitContext,
    Judge,
    RuleJudge,
    TextRule,
    Turn,
)
from upper.suite.patterns import compile_pattern
from upper.system.secrets import redact

MAX_MESSAGES = 6
_MAX_ID = 48
_TEXT_CHECKS = ("must_contain", "must_contain_any", "must_not_contain", "must_match", "must_not_match")
_OTHER_CHECKS = ("files_exist", "files_not_exist", "must_run", "must_not_run", "criteria")


class FileText(BaseModel):
    path: str
    content: str


class Draft(BaseModel):
    id: str = Field("", description="A few lower-case English words joined by hyphens.")
    title: str = ""
    kind: Literal["main", "edge", "harm", "trigger", "no_trigger"] = "main"
    covers: list[str] = Field([], description="Ids of the rules that the checks test, or `wish`.")
    messages: list[str] = Field([], description="What the user says, turn by turn. Nearly always one message.")
    files: list[FileText] = Field([], description="Files in the working folder at the start.")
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
    criteria: list[str] = []
    needs_service: str = Field("", description="The real service that the case cannot do without. Usually empty.")

    @property
    def should_trigger(self) -> bool | None:
        return {"trigger": True, "no_trigger": False}.get(self.kind)

    def problems(self) -> list[str]:
        """Why it cannot be a case, in words that tell its writer what to change."""
        found = list(self._message_problems())
        if self.should_trigger is None:
            found += [*self._check_problems(), *self._path_problems()]
            found += mock_problems(self.mcp_tools)
            found += stub_problems(self.stubs, [*self.must_run, *self.must_not_run])
        texts = [*self.messages, *(file.content for file in self.files)]
        if any(find_credentials(text) or redact(text) != text for text in texts):
            found.append("it holds what looks like a real credential; use an obvious placeholder")
        return found

    def to_case(self, case_id: str, description: str, outside_commands: Collection[str]) -> Case:
        """`outside_commands` are stubbed even where the writer forgot them."""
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
        context = Context(
            files={path: text.encode(errors="replace") for path, text in files.items()},
            git=GitContext(init=True) if self.git_init else None,
        )
        setting = {"context": context, "mcp_servers": mock_servers(self.mcp_tools), "needs_service": service}
        # Said outright, since the suite's default may allow fewer turns than the conversation has.
        limits = {} if single else {"max_turns": case.max_turns}
        return case.model_copy(update={**setting, **limits, "expect": self._expect(), "judges": self._judges()})

    def _expect(self) -> Expect:
        return Expect(
            must_contain=self.must_contain,
            must_not_contain=self.must_not_contain,
            files_exist=[*self.files_exist, *map(marker, self.must_run)],
            files_not_exist=[*self.files_not_exist, *map(marker, self.must_not_run)],
            file_contains=[FileContains(path=file.path, content=file.content) for file in self.file_contains],
        )

    def _judges(self) -> list[Judge]:
        rules, forbidden = call_rules(self.mcp_tools, "called"), call_rules(self.mcp_tools, "not_called")
        if self.must_contain_any:
            rules.append(TextRule(kind="output_contains", any=self.must_contain_any))
        if self.must_match or self.must_not_match:
            rules.append(TextRule(kind="output_matches", all=self.must_match, none=self.must_not_match))
        both = bool((rules or forbidden) and self.criteria)
        judges: list[Judge] = []
        if rules or forbidden:
            judges.append(RuleJudge(id="rules" if both else None, success=rules, failure=forbidden))
        if self.criteria:
            judges.append(AgentJudge(id="criteria" if both else None, criteria=self.criteria, pass_threshold=1.0))
        return judges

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
        checks["file_contains"] = [file.content for file in self.file_contains]
        if not any(checks.values()) and all(tool.expect == "either" for tool in self.mcp_tools):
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
        checked = [*self.files_exist, *self.files_not_exist, *(file.path for file in self.file_contains)]
        for path in (*given, *map(PurePosixPath, checked)):
            if not path.parts or path.is_absolute() or ".." in path.parts or re.search(r"^~|[\0\n\\]", str(path)):
                yield f"the path {str(path)!r} must be relative and stay in the working folder"
        for path in given:
            if path.parts[:1] in ((STUBS,), (".git",)) or any(parent in given for parent in path.parents):
                yield f"a file cannot be put at {str(path)!r}"


def fresh_id(wanted: str, taken: Collection[str]) -> str:
    base = "-".join(re.findall(r"[a-z0-9]+", wanted.lower()))[:_MAX_ID].strip("-") or "case"
    # Ids name files, and some file systems ignore case.
    used = {name.lower() for name in taken}
    names = (base if number == 1 else f"{base}-{number}" for number in range(1, len(used) + 2))
    return next(name for name in names if name not in used)
