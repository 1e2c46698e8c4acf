"""One conversation about one skill: a request goes in, and an Answer comes out."""

import hashlib
import os
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel
from rich.text import Text

from upper.chat.actions import tools_for
from upper.chat.compaction import ROOM, compact, size
from upper.chat.consent import Declined, asks_for_a_change
from upper.chat.context import BudgetRefused, ChatContext, Progress, Status
from upper.chat.conversation import Conversation, claim_chat_file, secrets_in, stored_chats
from upper.chat.markdown import print_markdown, streaming
from upper.chat.menu import follow_menu
from upper.evaluate.budget import MeteredModel
from upper.models.protocol import Message, Model, ModelError, OnText, Reply, Request
from upper.models.tool_loop import run_tools
from upper.models.wrapper import ModelWrapper
from upper.repair.git.branch import Repair
from upper.repair.git.opening import find_repair
from upper.report.blocks import say
from upper.report.text import plain
from upper.results.repair import Spent
from upper.results.state import open_state_dir
from upper.suite.load import find_suite
from upper.system.errors import UpperError
from upper.system.events import activity, listening, warn
from upper.system.files import cache_dir
from upper.system.prompts import render
from upper.system.secrets import redact
from upper.system.stop import Stopped

MAX_STEPS = 30
_NOTE = "<note-from-upper>"
_LEAST_ROOM = 4_000


class Answer(BaseModel):
    status: Status
    """Set by code from the last step that measured or decided, never by the model."""
    reply: str
    steps: list[str]
    declined: list[Declined]
    branch: str | None
    spent: Spent
    conversation: str


class Chat:
    def __init__(self, context: ChatContext, model: Model, *, resume: bool = False) -> None:
        self.context, self.model = context, _Paid(model, context)
        self.state = self._open_state()
        self.conversation = Conversation()
        self._file: Path | None = None
        self._location = context.location
        self._room = ROOM
        self._opening = self._told = ""
        """The situation as the system prompt gives it, and as the model last heard it."""
        if resume:
            if not (stored := stored_chats(self.state)):
                raise UpperError("there is no conversation about this skill to resume", self.state)
            self._file = max(reversed(stored), key=lambda path: path.stat().st_mtime)
            self.conversation = Conversation.read(self._file)

    def _open_state(self) -> Path:
        context = self.context
        if context.has_skill:
            return open_state_dir(context.location.root, context.options.state_dir)
        # With no skill there is no state folder yet, and the user's folder must stay clean.
        folder = cache_dir() / "chats" / hashlib.sha256(os.fsencode(context.location.root)).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _open_repair(self) -> Repair | None:
        if not self.context.has_skill:
            return None
        return find_repair(self.context.location, self.context.options)

    def answer(self, request: str) -> Answer:
        """Ctrl-C ends the request and leaves the conversation fit to go on."""
        context = self.context
        self._begin(request)
        reply = ""
        try:
            with listening(context.allowance.count):
                reply = self._reply()
        except (KeyboardInterrupt, Stopped):
            context.progress.status = "interrupted"
        except BudgetRefused:
            context.progress.status = "out_of_budget"
        finally:
            file = self._save()
        declined, repair = context.consent.declined, self._open_repair()
        if not context.has_skill and context.progress.status == "answered":
            context.progress.status = "blocked"
        closing = [] if context.consent.can_ask else [_unasked(refusal) for refusal in declined]
        say(context.console, *(Text.assemble("\n", plain(line, "yellow")) for line in closing))
        # A script must not see success when something that it asked for was not done.
        went_well = context.progress.status in ("answered", "passed")
        return Answer(
            status="declined" if declined and went_well else context.progress.status,
            reply="\n\n".join(filter(None, [reply, *closing])),
            steps=context.progress.steps,
            declined=declined,
            branch=repair and repair.branch,
            spent=context.allowance.total.spent,
            conversation=str(file),
        )

    def _begin(self, request: str) -> None:
        request = request.encode(errors="replace").decode()
        if (masked := redact(request, secrets_in(request))) != request:
            warn("Your message held what looks like a credential. It is masked for the model and on disk.")
        self.conversation.requests.append(masked)
        self.conversation.messages.append(Message(role="user", content=masked))
        self.context.allowance.start_request()
        self.context.consent.declined = []
        requests = self.conversation.requests
        self.context.progress = Progress(partial(asks_for_a_change, self.model, requests), requests)

    def _reply(self) -> str:
        context, messages = self.context, self.conversation.messages
        if self.model.small:
            reply = follow_menu(context, self.model, messages[-1].content)
        else:
            self._tell_situation()
            if run_tools(_Speaker(self), "", messages, tools_for(context), max_steps=MAX_STEPS) == "reply":
                return messages[-1].content
            context.progress.status = "blocked"
            reply = f"Stopped after {MAX_STEPS} steps. Ask again to go on."
        print_markdown(context.console, reply)
        messages.append(Message(role="assistant", content=reply))
        return reply

    def _tell_situation(self) -> None:
        """A change is added to the request. An edit of the system prompt would void the cache and the thinking."""
        messages, now = self.conversation.messages, self._situation()
        if not self._opening:
            self._opening = now
            # In a resumed conversation, an old note would otherwise have the last word.
            self._told = "" if any(_NOTE in message.content for message in messages) else now
        if now != self._told:
            messages[-1].content += f"\n\n{_NOTE}\n{now}\n{_NOTE.replace('<', '</')}"
        self._told = now

    def _situation(self) -> str:
        context = self.context
        repair = self._open_repair()
        return render(
            "chat/situation",
            skill=context.location.root.name,
            has_skill=context.has_skill,
            has_suite=bool(context.location.suite_file or find_suite(context.location.root)),
            branch=repair and repair.branch,
            waiting=[attempt.number for attempt, _ in repair.journal.waiting] if repair else [],
        )

    def _system_prompt(self) -> str:
        rules = render("chat/system", can_ask=self.context.consent.can_ask, read_only=self.context.read_only)
        return render("chat/summary", system=f"{rules}\n{self._opening}", summary=self.conversation.summary)

    def speak(self, request: Request) -> Reply:
        """One call of the conversation itself: compacted if need be, stored, and shown as it arrives."""
        conversation = self.conversation
        while True:
            if size(conversation.messages) > self._room:
                compact(conversation, self.model, self._room)
                self._opening = self._told  # The message that told of it may be gone.
            self._save()
            system = self._system_prompt()
            try:
                return self.model.shown(replace(request, system=system, messages=tuple(conversation.messages)))
            except ModelError as error:
                if error.fault != "too_long":
                    raise
                room = min(self._room, size(conversation.messages)) // 2
                if room < _LEAST_ROOM:
                    raise
                self._room = room

    def _save(self) -> Path:
        if self._location != self.context.location:
            # The chat has written a new skill, and goes on as a conversation about that one.
            self._location = self.context.location
            self.state = self._open_state()
            self._file = None
        self._file = self._file or claim_chat_file(self.state)
        self.conversation.save(self._file)
        return self._file


def _unasked(refusal: Declined) -> str:
    return f"{refusal.question} With no terminal to ask on, the answer is no. To do it: {refusal.instead}."


@dataclass(frozen=True)
class _Paid(ModelWrapper):
    """A Model that asks the user before it goes past the budget."""

    context: ChatContext

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        def call() -> Reply:
            with activity("Thinking") if self.context.console.is_terminal else nullcontext():
                return MeteredModel(self.model, self.context.allowance.budget).complete(request, on_text)

        return self.context.spend(call)

    def shown(self, request: Request) -> Reply:
        def call() -> Reply:
            with streaming(self.context.console) as on_text:
                return MeteredModel(self.model, self.context.allowance.budget).complete(request, on_text)

        return self.context.spend(call)


@dataclass(frozen=True)
class _Speaker:
    """The chat as the Model of a tool loop."""

    chat: Chat
    small = False

    @property
    def name(self) -> str:
        return self.chat.model.name

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        return self.chat.speak(request)
