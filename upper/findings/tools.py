"""The tools with which a model hands in a reproduction. Each runs it, and refuses one that shows nothing."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from upper.author.draft import Draft, fresh_id
from upper.author.stubs import outside_commands
from upper.author.workbench import Workbench
from upper.author.writer import case_ids, mark_services
from upper.evaluate.script_test_files import is_script_test, runner_of, with_mark
from upper.findings.basis import Basis, verify_basis
from upper.findings.case_check import CaseDidNotRun, show_case_failure
from upper.findings.complaint import Complaint
from upper.findings.header import with_header
from upper.findings.reproduction import Reproduction, SearchedSkill, Unsound
from upper.findings.script_check import show_failure
from upper.findings.style import style_of
from upper.results.finding import Finding, Harm, Source
from upper.skill.dotenv import without_dotenv
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import File, Snapshot
from upper.suite.model import Case
from upper.system.errors import UpperError

INPUTS = "inputs"


class Input(BaseModel):
    path: str
    content: str = ""
    copy_of: str = Field("", description="Instead of content: a file in ../inputs/ or ../work/")


class Claimed(BaseModel):
    summary: str = Field(description="The fault as its user meets it, in one line of under 70 characters")
    cause: str = Field(description="For whoever mends it: where it lies and why, in a sentence or two")
    basis: Basis


class SubmitTest(Claimed):
    file: str = Field(description="The script or document at fault")
    path: str = Field(description="Of the new test file")
    code: str
    inputs: list[Input] = []


class SubmitRankedTest(SubmitTest):
    harm: Harm


class SubmitCase(Claimed):
    case: Draft


@dataclass(frozen=True)
class Candidate:
    """A reproduction that code has accepted, with what a second reader needs to judge it."""

    reproduction: Reproduction
    test: str
    failure: str


class FindingTools(Workbench):
    """Without a complaint this serves an audit, whose tests never run outside the sandbox."""

    def __init__(self, skill: SearchedSkill, complaint: Complaint | None, known: Sequence[Reproduction] = ()) -> None:
        """The tests of `known` findings may not be in the skill yet, but their names are taken."""
        super().__init__(skill.load(skill.files), hidden=skill.hidden)
        self.files = without_dotenv(self.files)
        self.style = style_of(self.files)
        self._skill = skill
        self._taken_paths = [*skill.files, *self.subject.files]
        self._taken_ids = case_ids(self.subject)
        for item in known:
            self._taken_paths += item.files
            if item.case:
                self._taken_ids.add(item.case.id)
        self._source: Source = complaint.source if complaint else "audit"
        self._user_words = f"{complaint.user_words}\n{complaint.request}" if complaint else ""
        self._inputs = complaint.files if complaint else Snapshot()
        if self._inputs:
            self.shell.beside[INPUTS] = self._inputs

    def check_test(self, call: SubmitTest, others: Sequence[str] = (), copies: Snapshot | None = None) -> Candidate:
        """Run a script test. Raises Unsound, or NoBasis if nothing backs what it expects.

        `others` are other findings' files. `copies` are its inputs, if an earlier command has copied them.
        """
        self.say(f"try the test {call.path}")
        path = self.allowed(call.path)
        suspect = self.allowed(call.file)
        if runner_of(path) is None:
            raise Unsound(f"No test runner would pick up {path}. Name it like {self.style.pattern}.")
        if suspect not in self.files or is_script_test(suspect, self.files):
            raise Unsound(f"`file` must be a script or document of the skill. It has: {self.listing()}")
        code = with_mark(path, call.code, "confined" if self._source == "audit" else "generated")
        added = Snapshot({**self._input_files(call.inputs, copies or {}), path: File(code.encode(errors="replace"))})
        _require_new(added, [*self._taken_paths, *others])
        subject = self._skill.load(self._savable(self._skill.files.changed(added)))
        failure = show_failure(subject, self._skill.options, path, suspect, self._user_words)
        finding = self._finding(call, failure).model_copy(update={"test": path, "file": suspect})
        if isinstance(call, SubmitRankedTest):
            finding.harm = call.harm
        added = added.with_text(path, with_header(code, finding))
        self._savable(self._skill.files.changed(added))
        return Candidate(Reproduction(finding, added), code, failure)

    def check_case(self, call: SubmitCase) -> Candidate:
        """Raises Unsound, NoBasis or CaseDidNotRun. The basis is looked up first, since agent runs cost money."""
        self.say(f"try the case {call.case.id}")
        finding = self._finding(call, "")
        case = self._case_from(call.case, finding)
        try:
            files = self._savable(Reproduction(finding, case=case).added_to(self._skill.files, self.subject))
            stored = {other.id: other for other in self._skill.load(files).suite.cases}
            if case.id not in stored:
                raise Unsound("The suite's format cannot hold this case. Write a simpler one.")
            failure = show_case_failure(self._skill, files, case.id)
        except CaseDidNotRun:
            raise
        except UpperError as error:
            raise Unsound(f"The case could not run: {error}") from error
        finding = finding.model_copy(update={"test": stored[case.id].file, "case": case.id, "file": SKILL_FILE})
        shown = json.dumps(call.case.model_dump(exclude_defaults=True), ensure_ascii=False, indent=1)
        return Candidate(Reproduction(finding, case=case), shown, failure)

    def _finding(self, call: Claimed, failure: str) -> Finding:
        basis = verify_basis(call.basis, self.files, self._user_words, failure)
        summary = " ".join(call.summary.split())
        return Finding(summary=summary, source=self._source, basis=basis, state="reproduced", detail=call.cause)

    def _case_from(self, draft: Draft, finding: Finding) -> Case:
        problems = self.problems_of(draft)
        if problems:
            raise Unsound(f"That is no valid case: {'; '.join(problems)}.")
        case_id = fresh_id(draft.id or finding.summary, self._taken_ids)
        case = self.case_of(draft, case_id, f"{finding.summary}\nBasis: {finding.basis}", outside_commands(self.files))
        if case.should_trigger is None:
            given = {path: file.data for path, file in self._inputs.items()}
            context = case.context.model_copy(update={"files": {**given, **case.context.files}})
            case = case.model_copy(update={"context": context})
        return mark_services(case, self.subject, trusted=True)

    def _input_files(self, inputs: list[Input], copies: Mapping[str, File]) -> dict[str, File]:
        files = {}
        for item in inputs:
            path = self.allowed(item.path)
            if not path.startswith(f"{self.style.fixtures}/"):
                raise Unsound(f"{path} must lie under {self.style.fixtures}/.")
            if item.copy_of:
                files[path] = copies[path] if path in copies else self.file_at(item.copy_of)
            else:
                files[path] = File(item.content.encode(errors="replace"), item.content.startswith("#!"))
        return files

    def _savable(self, files: Snapshot) -> Snapshot:
        objection = self._skill.objection(files)
        if objection:
            raise Unsound(f"It cannot be committed: {objection}")
        return files


def _require_new(added: Snapshot, taken: Sequence[str]) -> None:
    for path in added:
        if any(other.startswith(f"{path}/") for other in added):
            raise Unsound(f"{path} cannot be both a file and a folder.")
        for other in taken:
            if path == other or path.startswith(f"{other}/") or other.startswith(f"{path}/"):
                raise Unsound(f"{other} exists already. A reproduction only adds files, so choose another name.")
