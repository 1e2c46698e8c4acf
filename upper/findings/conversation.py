"""Keep a model at its search until it calls a tool that ends it. Silence or prose is never an answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from upper.models.protocol import Message, Model, ModelError
from upper.models.tool_loop import LoopEnd, Tool, run_tools
from upper.system.prompts import render
from upper.system.text import clip

_BROKEN_STEPS = 3
_REMINDERS = 2
_QUOTED_CHARACTERS = 300


@dataclass(frozen=True)
class Conversation:
    model: Model
    system: str
    messages: list[Message]
    tools: Sequence[Tool]
    on_message: Callable[[Message], None] | None = None

    def run(self, steps: int, conclusion: str, steps_to_conclude: int) -> bool:
        """Return whether the model called a final tool. The steps that `messages` already hold count too.

        A model that uses up its `steps` is sent the prompt `conclusion`. One that keeps calling no tool is an error.
        """
        end = self._run_until(steps)
        for _ in range(_REMINDERS):
            if end == "reply":
                self.say(render("findings/call_a_tool"))
                end = self._run_until(steps)
        if end == "reply":
            raise self._no_tool_call()
        if end == "max_steps":
            self.say(render(conclusion))
            end = self._run_until(steps + steps_to_conclude)
        return end == "final_tool"

    def say(self, text: str) -> None:
        """Add to the user's turn. Some providers refuse two of those in a row."""
        if self.messages and self.messages[-1].role == "user":
            last = self.messages[-1]
            self.messages[-1] = last.model_copy(update={"content": f"{last.content}\n\n{text}"})
        else:
            self.messages.append(Message(role="user", content=text))

    def _run_until(self, steps: int) -> LoopEnd:
        taken = sum(message.role == "assistant" for message in self.messages)
        return run_tools(
            self.model,
            self.system,
            self.messages,
            self.tools,
            max_steps=max(steps - taken, 0),
            on_message=self.on_message,
            max_broken_steps=_BROKEN_STEPS,
        )

    def _no_tool_call(self) -> ModelError:
        said = " ".join(self.messages[-1].content.split())
        last = f"Its last reply: {clip(said, _QUOTED_CHARACTERS)}" if said else "Its last reply was empty."
        return ModelError(
            f"{self.model.name} kept answering with no tool call, and did not finish. {last}", "bad_reply"
        )
