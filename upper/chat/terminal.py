"""The interactive chat: a line editor, slash commands, and one request after another."""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings
from rich.text import Text

from upper.chat.conversation import earlier_requests
from upper.chat.looking import Nothing, show_diff
from upper.chat.markdown import print_markdown
from upper.chat.session import Chat
from upper.report import words
from upper.report.blocks import labelled, say
from upper.report.text import one_line, plain
from upper.system.errors import UpperError
from upper.system.stop import Stopped
from upper.system.text import plural

COMMANDS = {
    "/help": "this list",
    "/diff": "what the open repair would change in your files",
    "/cost": "what this chat has spent",
    "/exit": "leave; `upper chat --resume` goes on from here",
}
_KEYS = {
    "Enter": "send; a paste of several lines is one message",
    "Alt-Enter": "new line",
    "Up, Ctrl-R": "earlier messages",
    "Ctrl-C": "stop the step, or clear the line",
    "Ctrl-D": "leave",
}
_EXAMPLES = '"add evals and fix my skill", "why does it fail?", "undo that" or "apply it"'
# A message may start with a path, which is no command.
_COMMAND = re.compile(r"/[a-z]+")


def converse(chat: Chat) -> None:
    """Returns when the user leaves. Raises Stopped when the process is told to end."""
    _greet(chat)
    editor = _editor(chat)
    with _noting_termination() as signals:
        while not signals:
            try:
                chat.context.console.print()
                line = editor.prompt().strip()
                if line in ("/exit", "/quit", "exit", "quit"):
                    return
                if line:
                    _respond(chat, line)
            except EOFError:
                return
            except KeyboardInterrupt:
                say(chat.context.console, Text("Ctrl-D leaves.", "dim"))
            except (UpperError, OSError) as error:
                say(chat.context.console, plain(error, "red"))
    raise Stopped


def _respond(chat: Chat, line: str) -> None:
    console = chat.context.console
    if not _COMMAND.fullmatch(line):
        if chat.answer(line).status == "interrupted":
            say(console, Text("\nStopped. Finished trials and accepted patches are kept.", "yellow"))
    elif line == "/diff" and not chat.context.has_skill:
        say(console, Text("There is no skill here yet."))
    elif line == "/diff":
        show_diff(chat.context, Nothing())
    elif line == "/cost":
        total = chat.context.allowance.total
        runs = "" if total.limits.max_runs is None else f", {plural(total.limits.max_runs, 'engine run')}"
        say(console, labelled("Spent:", words.spent_line(total.spent)))
        say(console, labelled("upper asks before it passes:", f"{words.money(total.limits.max_cost)}{runs}"))
    else:
        rows = (Text.assemble((f"  {key:<12}", "cyan"), text) for key, text in (COMMANDS | _KEYS).items())
        first = f"Say what you want, such as {_EXAMPLES}." if line == "/help" else f"There is no command {line}."
        say(console, Text(first), *rows)


def _greet(chat: Chat) -> None:
    console, conversation = chat.context.console, chat.conversation
    about = f" {one_line(chat.context.location.root.name)}, with {one_line(chat.model.name)}"
    say(console, Text.assemble(("upper", "bold cyan"), about, " (read-only)" if chat.context.read_only else ""))
    if not chat.context.has_skill and not conversation.requests:
        say(console, Text("There is no skill here. Say what a new one should do, or leave and name one.", "dim"))
        return
    if not conversation.requests:
        say(console, Text('Try "add evals and fix my skill". /help lists commands and keys.', "dim"))
        return
    say(console, Text(f"Going on after {plural(len(conversation.requests), 'message')}. The last:", "dim"))
    say(console, Text(f"> {one_line(conversation.requests[-1])}"))
    if conversation.messages and conversation.messages[-1].role == "assistant":
        print_markdown(console, conversation.messages[-1].content)


def _editor(chat: Chat) -> PromptSession[str]:
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    return PromptSession(
        [("bold ansicyan", "> ")],
        history=InMemoryHistory(earlier_requests(chat.state)),
        completer=WordCompleter(list(COMMANDS), meta_dict=COMMANDS, sentence=True),
        complete_while_typing=False,
        reserve_space_for_menu=0,
        prompt_continuation="  ",
        key_bindings=keys,
    )


@contextmanager
def _noting_termination() -> Iterator[list[int]]:
    """These signals stop a step just as Ctrl-C does, but they must end the chat too."""
    received: list[int] = []

    def handle(number: int, _: FrameType | None) -> None:
        received.append(number)
        raise KeyboardInterrupt

    before = {number: signal.signal(number, handle) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
