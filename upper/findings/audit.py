"""Have a model hunt for faults, and keep those that it can show with a test and a basis."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from upper.findings.basis import NoBasis
from upper.findings.material import AUDIT_CHARACTERS, files_to_send
from upper.findings.reproduction import Reproduction, SearchedSkill, Unsound
from upper.findings.second_reader import read_again
from upper.findings.tools import Candidate, FindingTools, SubmitRankedTest
from upper.models.protocol import Message, Model
from upper.models.tool_loop import Tool, ToolFailure, run_tools
from upper.results.finding import WORST_FIRST, Finding, FindingState, Harm
from upper.system.prompts import quote, render
from upper.system.text import clip

MOST_FINDINGS = 8
_STEPS = 24
_STEPS_TO_CONCLUDE = 3
_STATES: tuple[FindingState, ...] = ("reproduced", "question", "not_reproduced")


class Question(BaseModel):
    summary: str = Field(description="One line")
    detail: str = Field(description="What you saw, and what the author should check or decide")
    file: str
    harm: Harm


class Finish(BaseModel):
    questions: list[Question] = []


def audit(model: Model, skill: SearchedSkill, known: Sequence[Reproduction] = ()) -> list[Reproduction]:
    """Return the findings, reproduced ones first and the most harmful first. `known` ones are not looked for."""
    found = _Hunt(model, skill, known).run()
    return sorted(found, key=_rank)


def _rank(item: Reproduction) -> tuple[int, int]:
    return _STATES.index(item.finding.state), WORST_FIRST.index(item.finding.harm or "low")


class _Hunt:
    def __init__(self, model: Model, skill: SearchedSkill, known: Sequence[Reproduction]) -> None:
        self._known = known
        self._model = model
        self._tools = FindingTools(skill, None, known)
        self._candidates: dict[str, Candidate] = {}
        self._refused: dict[str, Finding] = {}
        self._questions: list[Finding] = []
        self._has_unread_refusal = False

    def run(self) -> list[Reproduction]:
        files = self._tools.files
        tools = [
            *self._tools.tools(),
            Tool(
                "submit_test", "Hand in one finding with its test. Code runs it at once.", SubmitRankedTest, self._test
            ),
            Tool("finish", "End the audit, with any questions for the author.", Finish, self._finish, final=True),
        ]
        system = render("findings/audit_system", style=self._tools.style, most=MOST_FINDINGS, steps=_STEPS)
        inline = files_to_send(files, AUDIT_CHARACTERS)
        known = [item.finding for item in self._known]
        briefing = render("findings/audit", files=files, inline=inline, style=self._tools.style, known=known)
        messages = [Message(role="user", content=briefing)]
        if run_tools(self._model, system, messages, tools, max_steps=_STEPS, on_message=self._heard) == "max_steps":
            messages.append(Message(role="user", content=render("findings/conclude_audit")))
            run_tools(self._model, system, messages, tools, max_steps=_STEPS_TO_CONCLUDE, on_message=self._heard)
        unproven = [*self._questions, *self._refused.values()]
        return [*self._after_a_second_reading(), *map(Reproduction, unproven)]

    def _heard(self, message: Message) -> None:
        if message.role == "assistant":
            self._has_unread_refusal = False

    def _test(self, call: SubmitRankedTest) -> str:
        if len(self._candidates) >= MOST_FINDINGS and call.path not in self._candidates:
            self._note_refusal(call, "not_reproduced", "Not tried, since the audit was full. Run it again afterwards.")
            raise ToolFailure(f"An audit takes {MOST_FINDINGS} findings. Call finish.")
        try:
            candidate = self._tools.check_test(call, others=self._files_of_others(call.path))
        except NoBasis as error:
            self._note_refusal(call, "question", "Its test fails, but nothing in the skill says what is right.")
            raise ToolFailure(str(error)) from error
        except Unsound as error:
            self._note_refusal(call, "not_reproduced", str(error).partition("\n")[0])
            raise ToolFailure(str(error)) from error
        self._refused.pop(call.path, None)
        self._candidates[call.path] = candidate
        return f"Kept. It fails like this:\n{quote(clip(candidate.failure, 1200), 'output')}"

    def _files_of_others(self, test: str) -> list[str]:
        paths: list[str] = []
        for path, candidate in self._candidates.items():
            if path != test:
                paths += candidate.reproduction.files
        return paths

    def _note_refusal(self, call: SubmitRankedTest, state: FindingState, why: str) -> None:
        self._has_unread_refusal = True
        if call.path not in self._candidates:
            self._refused[call.path] = Finding(
                summary=call.summary,
                source="audit",
                state=state,
                file=call.file,
                harm=call.harm,
                detail=f"{call.cause} {why}",
            )

    def _finish(self, call: Finish) -> str:
        self._questions = [Finding(source="audit", state="question", **item.model_dump()) for item in call.questions]
        if self._has_unread_refusal:
            raise ToolFailure("A test was refused. Mend it under the same path or leave it, then call finish again.")
        return "Finished."

    def _after_a_second_reading(self) -> list[Reproduction]:
        candidates = list(self._candidates.values())
        if not candidates:
            return []
        found = []
        readings = read_again(self._model, self._tools.subject.skill, candidates)
        for candidate, reading in zip(candidates, readings, strict=True):
            finding = candidate.reproduction.finding
            if reading.verdict == "sound":
                found.append(candidate.reproduction)
                continue
            state = "question" if reading.verdict == "debatable" else "not_reproduced"
            detail = f"{finding.detail} A second reader held it back: {reading.reason}"
            found.append(Reproduction(finding.model_copy(update={"state": state, "test": None, "detail": detail})))
        return found
