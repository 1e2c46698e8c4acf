"""Have a model hunt for faults, and keep those that it can show with a test and a basis."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from upper.findings.audit_progress import KeptTest, ProgressFile
from upper.findings.basis import NoBasis
from upper.findings.conversation import Conversation
from upper.findings.material import AUDIT_CHARACTERS, files_to_send
from upper.findings.reproduction import Reproduction, SearchedSkill, Unsound
from upper.findings.second_reader import read_again
from upper.findings.tools import Candidate, FindingTools, SubmitRankedTest
from upper.models.protocol import Message, Model, ModelError
from upper.models.tool_loop import Tool, ToolFailure
from upper.results.finding import WORST_FIRST, Finding, FindingState, Harm
from upper.system.events import warn
from upper.system.prompts import quote, render
from upper.system.text import clip

MOST_FINDINGS = 8
_STEPS = 24
_STEPS_TO_CONCLUDE = 3
_STATES: tuple[FindingState, ...] = ("reproduced", "question", "not_reproduced")
_DEAD_ENDS = ("too_long", "refused", "bad_reply", "bad_request")
"""The same conversation would only run into these faults again."""


class Question(BaseModel):
    summary: str = Field(description="One line")
    detail: str = Field(description="What you saw, and what the author should check or decide")
    file: str
    harm: Harm


class Finish(BaseModel):
    questions: list[Question] = []


def audit(
    model: Model, skill: SearchedSkill, store: ProgressFile, known: Sequence[Reproduction] = ()
) -> list[Reproduction]:
    """Return the findings, reproduced ones first and the most harmful first. `known` ones are not looked for.

    It goes on from what `store` holds, and leaves its progress there. Raises ModelError if the model does not finish.
    """
    found = _Hunt(model, skill, store, known).run()
    return sorted(found, key=_rank)


def _rank(item: Reproduction) -> tuple[int, int]:
    return _STATES.index(item.finding.state), WORST_FIRST.index(item.finding.harm or "low")


class _Hunt:
    def __init__(self, model: Model, skill: SearchedSkill, store: ProgressFile, known: Sequence[Reproduction]) -> None:
        self._known = known
        self._model = model
        self._tools = FindingTools(skill, None, known)
        self._store = store
        self._progress = store.load(skill.files)
        self._candidates: dict[str, Candidate] = {}
        self._submissions: set[str] = set()
        self._has_unread_refusal = False

    def run(self) -> list[Reproduction]:
        progress = self._progress
        self._check_kept_tests()
        if not progress.hunt_ended:
            self._hunt()
        if len(self._candidates) >= MOST_FINDINGS:
            warn(f"An audit takes at most {MOST_FINDINGS} findings. Once these are mended, another may find more.")
        unproven = [*progress.questions, *progress.refused.values()]
        return [*self._after_a_second_reading(), *map(Reproduction, unproven)]

    def _check_kept_tests(self) -> None:
        """Run an earlier command's tests again, since the skill may have changed."""
        for path, kept in list(self._progress.kept.items()):
            try:
                self._candidates[path] = self._tools.check_test(
                    kept.call, self._files_of_others(path), kept.input_files
                )
            except (Unsound, NoBasis, ToolFailure):
                del self._progress.kept[path]
                # The conversation says that it is kept.
                self._progress.messages = []
                self._progress.hunt_ended = False

    def _hunt(self) -> None:
        progress = self._progress
        conversation = self._conversation()
        progress.model = self._model.name
        progress.messages = []
        try:
            if not conversation.run(_STEPS, "findings/conclude_audit", _STEPS_TO_CONCLUDE):
                self._end_out_of_turns()
            progress.hunt_ended = True
        except BaseException as error:
            is_dead_end = isinstance(error, ModelError) and error.fault in _DEAD_ENDS
            if not is_dead_end and len(conversation.messages) > 1:
                progress.messages = conversation.messages
            raise
        finally:
            self._store.save(progress)

    def _end_out_of_turns(self) -> None:
        """Go on with the kept tests. With none, nothing says that the skill is sound."""
        problem = f"{self._model.name} used up its turns and did not finish the audit."
        if not self._candidates:
            raise ModelError(problem, "bad_reply")
        warn(f"{problem} It may have missed faults.")

    def _conversation(self) -> Conversation:
        tools = [
            *self._tools.tools(),
            Tool(
                "submit_test", "Hand in one finding with its test. Code runs it at once.", SubmitRankedTest, self._test
            ),
            Tool("finish", "End the audit, with any questions for the author.", Finish, self._finish, final=True),
        ]
        system = render("findings/audit_system", style=self._tools.style, most=MOST_FINDINGS, steps=_STEPS)
        earlier = self._progress.messages if self._progress.model == self._model.name else []
        conversation = Conversation(self._model, system, earlier, tools, self._heard)
        conversation.say(render("findings/audit_resumed") if earlier else self._briefing())
        return conversation

    def _briefing(self) -> str:
        files = self._tools.files
        return render(
            "findings/audit",
            files=files,
            inline=files_to_send(files, AUDIT_CHARACTERS),
            style=self._tools.style,
            known=[item.finding for item in self._known if item.finding.state != "not_reproduced"],
            kept=[f"{path}: {kept.call.summary}" for path, kept in self._progress.kept.items()],
        )

    def _heard(self, message: Message) -> None:
        if message.role == "assistant":
            self._has_unread_refusal = False
            self._submissions = {call.id for call in message.tool_calls if call.name == "submit_test"}
        elif message.is_error and message.tool_call_id in self._submissions:
            self._has_unread_refusal = True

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
        self._keep(call, candidate)
        return f"Kept. It fails like this:\n{quote(clip(candidate.failure, 1200), 'output')}"

    def _keep(self, call: SubmitRankedTest, candidate: Candidate) -> None:
        """Store the test at once, so that even a kill does not lose it."""
        reproduction = candidate.reproduction
        inputs = reproduction.files.select(lambda path: path != reproduction.finding.test)
        self._candidates[call.path] = candidate
        self._progress.refused.pop(call.path, None)
        self._progress.kept[call.path] = KeptTest.of(call, inputs)
        self._store.save(self._progress)

    def _files_of_others(self, test: str) -> list[str]:
        paths: list[str] = []
        for path, candidate in self._candidates.items():
            if path != test:
                paths += candidate.reproduction.files
        return paths

    def _note_refusal(self, call: SubmitRankedTest, state: FindingState, why: str) -> None:
        if call.path not in self._candidates:
            self._progress.refused[call.path] = Finding(
                summary=call.summary,
                source="audit",
                state=state,
                file=call.file,
                harm=call.harm,
                detail=f"{call.cause} {why}",
            )

    def _finish(self, call: Finish) -> str:
        questions = [Finding(source="audit", state="question", **item.model_dump()) for item in call.questions]
        self._progress.questions = questions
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
