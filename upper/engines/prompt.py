"""The skill's body as the system prompt, and no tools."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import create_model

from upper.engines.own_model import Conversation, offers, read_skills
from upper.engines.protocol import Answer, Job
from upper.models.protocol import Message, Model, Request
from upper.models.structured import ask
from upper.system.prompts import render
from upper.system.secrets import redact

_NONE = "(none)"


class PromptEngine:
    can_resume = True

    def __init__(self, job: Job) -> None:
        self._job = job
        self._conversation = Conversation(job)
        self._loaded: list[str] = []

    def send(self, messages: Sequence[str], timeout: float | None) -> Answer:
        self._loaded = []
        answer = self._conversation.send(messages, timeout, self._choose if self._job.trigger_only else self._reply)
        answer.loaded_skills = list(dict.fromkeys(self._loaded))
        return answer

    def _reply(self, model: Model) -> None:
        skills = read_skills(self._job)
        self._loaded += [installed.name for installed, _ in skills]
        system = redact("\n\n".join(skill.body.strip() for _, skill in skills))
        self._conversation.add(model.complete(Request(system, tuple(self._conversation.messages))).message)

    def _choose(self, model: Model) -> None:
        """With no tool to load a skill by, the model is asked which one it would load."""
        offered = offers(read_skills(self._job))
        invoked = [skill.name for skill in self._job.skills if self._conversation.invokes(skill)]
        chosen = _NONE
        if invoked:
            chosen = invoked[0]
        elif offered:
            names: Any = Literal[(*offered, _NONE)]
            request = "\n\n".join(message.content for message in self._conversation.messages if message.role == "user")
            system = render("engines/choose_skill", skills=offered, no_skill=_NONE)
            shape = create_model("SkillChoice", skill=(names, ...))
            chosen = ask(model, system, render("engines/request", request=request), shape).model_dump()["skill"]
        if chosen != _NONE:
            self._loaded.append(chosen)
        self._conversation.add(Message(role="assistant", content=f"Skill chosen: {chosen}"))
