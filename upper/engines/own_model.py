"""What upper's own engines share: a conversation with any model, told as an Answer."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from upper.engines.protocol import Answer, Fault, InstalledSkill, Job
from upper.models.protocol import Message, Model, ModelError, OnText, RateLimited, Reply, Request
from upper.models.select import open_model, warm_up
from upper.models.waiting import time_limit
from upper.models.wrapper import ModelWrapper
from upper.skill.model import SKILL_FILE, Skill
from upper.skill.offer import is_invoked, is_offered, offer_of
from upper.skill.read import read_skill
from upper.suite.transcript import Entry, ToolResult, ToolUse
from upper.system.errors import UpperError
from upper.system.events import Event, listening

_FAULTS: dict[str, Fault] = {"auth": "auth", "rate_limit": "rate_limit", "timeout": "timeout"}


class EngineFault(Exception):
    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


def read_skills(job: Job) -> list[tuple[InstalledSkill, Skill]]:
    return [(skill, read_skill(skill.folder)) for skill in job.skills if (skill.folder / SKILL_FILE).is_file()]


def offers(skills: Sequence[tuple[InstalledSkill, Skill]]) -> dict[str, str]:
    """What the model is told of each skill that it may choose, by the skill's name."""
    return {installed.name: offer_of(skill) for installed, skill in skills if is_offered(skill)}


class Conversation:
    def __init__(self, job: Job) -> None:
        self.messages: list[Message] = []
        self.tool_names: dict[str, str] = {}
        """For the transcript, by the name that the model knows."""
        self._job = job
        self._turn = 0
        self._answer = Answer()
        self._last_entry = time.monotonic()

    def send(self, texts: Sequence[str], timeout: float | None, respond: Callable[[Model], None]) -> Answer:
        """`respond` carries the conversation on after each of the user's messages, and notes what it adds."""
        answer = self._answer = Answer(model=self._job.config.model)
        waits: list[Event] = []
        try:
            model = _UnderTest(self._open(), answer)
            with listening(waits.append), time_limit(timeout, "the agent"):
                for text in texts:
                    self._turn += 1
                    self.add(Message(role="user", content=text))
                    respond(model)
                    last = self.messages[-1]
                    if answer.cut_off and last.role == "assistant" and not last.content.strip():
                        raise EngineFault("crash", "the model reached its length limit before it said anything")
        except EngineFault as error:
            self._fail(error.fault, str(error))
        except ModelError as error:
            # Time that went on waiting for the provider says nothing about the skill.
            if error.fault == "timeout" and any(isinstance(event, RateLimited) for event in waits):
                self._fail("rate_limit", f"{error.message}, as its model was rate-limited")
            elif error.fault == "timeout" and timeout and self._stalled_for() > timeout / 2:
                self._fail("crash", f"{error.message}: it spent most of that time waiting for one reply of its model")
            else:
                self._fail(_FAULTS.get(error.fault, "crash"), error.message)
        except UpperError as error:
            self._fail("missing", str(error))
        return answer

    def _stalled_for(self) -> float:
        """Return how long the model has been silent, once it has begun to work."""
        roles = [entry.role for entry in self._answer.transcript]
        a_tool_is_running = roles.count("tool_call") > roles.count("tool_result")
        if a_tool_is_running or not {"assistant", "tool_call"}.intersection(roles):
            return 0
        return time.monotonic() - self._last_entry

    def invokes(self, skill: InstalledSkill) -> bool:
        """Whether the user has asked for this skill by name."""
        return any(is_invoked(skill.name, message.content) for message in self.messages if message.role == "user")

    def add(self, message: Message) -> None:
        self.messages.append(message)
        self.note(message)

    def note(self, message: Message) -> None:
        """Put a message in the transcript."""
        if message.role == "tool":
            result = ToolResult(
                call_id=message.tool_call_id or "",
                status="error" if message.is_error else "success",
                content=message.content,
                duration_ms=round((time.monotonic() - self._last_entry) * 1000),
            )
            self._enter(Entry(role="tool_result", tool_result=result))
        elif message.content or not message.tool_calls:
            self._enter(Entry(role=message.role, content=message.content))
            self._answer.final_message = message.content if message.role == "assistant" else ""
        for call in message.tool_calls:
            use = ToolUse(id=call.id, name=self.tool_names.get(call.name, call.name), arguments=call.arguments)
            self._enter(Entry(role="tool_call", tool_call=use))

    def _open(self) -> Model:
        config = self._job.config
        if not config.model:
            raise UpperError(f"the engine {config.name} needs a model; name one with --model")
        name = f"{config.provider}/{config.model}" if config.provider else config.model
        model = open_model(name, base_url=config.base_url, api_key=self._job.api_key)
        warm_up(name)
        return model

    def _enter(self, entry: Entry) -> None:
        stamp = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._answer.transcript.append(entry.model_copy(update={"turn": self._turn, "timestamp": stamp}))
        self._last_entry = time.monotonic()

    def _fail(self, fault: Fault, message: str) -> None:
        self._answer.fault, self._answer.error, self._answer.exit_code = fault, message, 1
        self._enter(Entry(role="error", content=message))


@dataclass(frozen=True)
class _UnderTest(ModelWrapper):
    """Charges the Answer. A refusal is this model's reply like any other, for the checks to judge."""

    answer: Answer

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        reply = self.model.complete(request, on_text)
        self.answer.usage += reply.usage
        self.answer.cut_off = reply.stop == "length"
        if reply.stop != "refusal":
            return reply
        return replace(reply, message=Message(role="assistant", content=reply.message.content), stop="end")
