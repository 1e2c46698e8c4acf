"""The conversation in which a model investigates a skill and hands in cases."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from upper.author.workbench import Workbench
from upper.models.protocol import Message, Model, ModelError
from upper.models.structured import read_as
from upper.models.tool_loop import Tool, run_tools
from upper.system.prompts import render

T = TypeVar("T", bound=BaseModel)
_MAX_STEPS = 24
_STEPS_TO_CONCLUDE = 3
_SUBMISSIONS = 4
_ANSWERS_IN_TEXT = 2


@dataclass
class WritingSession(Generic[T]):
    """Lets a model investigate until it has handed in work that `review` has nothing more to say about."""

    model: Model
    bench: Workbench
    tool_name: str
    shape: type[T]
    review: Callable[[T, bool], str | None]
    """Takes what was handed in, and whether the model uses its tools. Returns what to tell it, or None to end."""
    _handed_in: int = 0
    _finished: bool = False

    def run(self, prompt: str) -> None:
        """Raises ModelError if nothing was ever handed in."""
        submit = Tool(
            self.tool_name, "Hand in your work. The answer says if anything is left to do.", self.shape, self._submit
        )
        tools = [*self.bench.tools(), submit]
        system = render("author/system")
        messages = [Message(role="user", content=prompt)]
        replies = 0
        for step in range(_MAX_STEPS):
            if step == _MAX_STEPS - _STEPS_TO_CONCLUDE:
                messages.append(self._reminder())
            if run_tools(self.model, system, messages, tools, max_steps=1) == "reply":
                replies += 1
                messages.append(self._answer_to_text(messages[-1].content))
            if self._finished or replies >= _ANSWERS_IN_TEXT:
                break
        if not self._handed_in:
            raise ModelError(f"{self.model.name} handed in no case", "bad_reply")

    def _submit(self, work: T) -> str:
        return self._review(work, uses_tools=True)

    def _review(self, work: T, uses_tools: bool) -> str:
        self._handed_in += 1
        feedback = self.review(work, uses_tools)
        self._finished = feedback is None or self._handed_in >= _SUBMISSIONS
        return feedback or "Done."

    def _answer_to_text(self, text: str) -> Message:
        """Some models write the tool's arguments as their reply. Any other reply after a hand-in ends the work."""
        try:
            work = read_as(text, self.shape)
        except ValueError:
            self._finished = self._handed_in > 0
            return self._reminder()
        return Message(role="user", content=self._review(work, uses_tools=False))

    def _reminder(self) -> Message:
        return Message(role="user", content=render("author/conclude", tool=self.tool_name))
