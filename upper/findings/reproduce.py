"""Turn a complaint into a test that fails for the reason that the user gave."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from upper.author.material import reach_of
from upper.author.writer import takes_requests
from upper.documents.showing import show_files
from upper.findings.basis import NoBasis
from upper.findings.case_check import CaseDidNotRun
from upper.findings.complaint import Complaint
from upper.findings.conversation import Conversation
from upper.findings.material import COMPLAINT_CHARACTERS, files_to_send
from upper.findings.reproduction import Reproduction, SearchedSkill, Unsound
from upper.findings.second_reader import read_again
from upper.findings.tools import Candidate, FindingTools, SubmitCase, SubmitTest
from upper.models.protocol import Message, Model, ModelError
from upper.models.tool_loop import Tool, ToolFailure
from upper.results.finding import Finding
from upper.system.prompts import quote, render

_STEPS = 16
_STEPS_TO_CONCLUDE = 2
_INPUT_CHARACTERS = 8000
_SUMMARY_CHARACTERS = 100


class GiveUp(BaseModel):
    state: Literal["not_reproduced", "question"]
    detail: str = Field(description="For the user: what you tried and saw, and what would settle it")


def reproduce(
    model: Model, skill: SearchedSkill, complaint: Complaint, known: Sequence[Reproduction] = ()
) -> Reproduction:
    """Return the complaint's finding, with its test if one could be made to fail. It takes no name of a `known` one.

    Raises ModelError if the model neither hands in a sound test nor gives up, and CaseDidNotRun if its case
    cannot be tried.
    """
    return _Attempt(model, skill, complaint, known).run()


class _Attempt:
    def __init__(self, model: Model, skill: SearchedSkill, complaint: Complaint, known: Sequence[Reproduction]) -> None:
        self._model = model
        self._complaint = complaint
        self._tools = FindingTools(skill, complaint, known)
        self._answer: Reproduction | None = None
        self._last_refusal = ""
        self._did_not_run: CaseDidNotRun | None = None

    def run(self) -> Reproduction:
        tools = [
            *self._tools.tools(),
            Tool("submit_test", "Hand in a script test. Code runs it at once.", SubmitTest, self._test, final=True),
            Tool("give_up", "Say that the problem does not show, or needs the author.", GiveUp, self._give_up, True),
        ]
        if takes_requests(self._tools.subject):
            tools.append(Tool("submit_case", "Hand in an eval case. An agent runs it.", SubmitCase, self._case, True))
        system = render("findings/complaint_system", style=self._tools.style, reach=reach_of(self._tools.subject))
        conversation = Conversation(self._model, system, [self._briefing()], tools)
        conversation.run(_STEPS, "findings/conclude", _STEPS_TO_CONCLUDE)
        if self._did_not_run and not (self._answer and self._answer.finding.test):
            raise self._did_not_run
        if self._answer is None:
            problem = f"{self._model.name} used up its turns before it could say whether the problem shows."
            raise ModelError(f"{problem} {self._last_refusal}".strip(), "bad_reply")
        return self._answer

    def _briefing(self) -> Message:
        files = self._tools.files
        complaint = self._complaint
        inputs = show_files({path: file.data for path, file in complaint.files.items()}, _INPUT_CHARACTERS, "")
        text = render(
            "findings/complaint",
            files=files,
            inline=files_to_send(files, COMPLAINT_CHARACTERS, complaint.text),
            style=self._tools.style,
            complaint=complaint,
            inputs=inputs.text,
        )
        return Message(role="user", content=text, pictures=inputs.pictures)

    def _test(self, call: SubmitTest) -> str:
        try:
            return self._accept(self._tools.check_test(call))
        except (Unsound, NoBasis) as error:
            raise self._refusal(str(error)) from error

    def _case(self, call: SubmitCase) -> str:
        self._did_not_run = None
        try:
            return self._accept(self._tools.check_case(call))
        except CaseDidNotRun as error:
            if not error.may_lie_in_the_case:
                raise
            self._did_not_run = error
            raise self._refusal(str(error)) from error
        except (Unsound, NoBasis) as error:
            raise self._refusal(str(error)) from error

    def _accept(self, candidate: Candidate) -> str:
        (reading,) = read_again(self._model, self._tools.subject.skill, [candidate], self._complaint)
        if reading.verdict != "sound":
            output = quote(candidate.failure, "output")
            raise Unsound(f"A second reader did not accept it ({reading.verdict}): {reading.reason}\n{output}")
        self._answer = candidate.reproduction
        return "Reproduced."

    def _refusal(self, reason: str) -> ToolFailure:
        self._last_refusal = reason.partition("\n")[0]
        return ToolFailure(reason)

    def _give_up(self, call: GiveUp) -> str:
        self._answer = self._without_a_test(call)
        return "Reported."

    def _without_a_test(self, call: GiveUp) -> Reproduction:
        summary = " ".join((self._complaint.user_words or self._complaint.request).split())
        if len(summary) > _SUMMARY_CHARACTERS:
            summary = summary[: _SUMMARY_CHARACTERS - 3] + "..."
        return Reproduction(
            Finding(summary=summary, source=self._complaint.source, state=call.state, detail=call.detail)
        )
