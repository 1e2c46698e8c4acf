"""The flags with which `fix` and `add-evals` look for faults that no eval catches."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from upper.evaluate.options import TrialOptions
from upper.system.errors import UpperError
from upper.system.text import decode

if TYPE_CHECKING:
    from rich.console import Console

    from upper.findings.search import Search

Problem = Annotated[
    str | None,
    Option(metavar="TEXT", help="What went wrong: a sentence, a traceback or a bug report. `-` reads standard input."),
]


@dataclass(frozen=True)
class SearchFlags:
    file: Annotated[list[Path] | None, Option(metavar="PATH", help="An input of the problem. Repeat it.")] = None
    session: Annotated[
        str | None, Option(metavar="ID|FILE|last", help="A past conversation in which the skill went wrong.")
    ] = None
    audit: Annotated[bool, Option("--audit", help="Let the model hunt for faults, in a sandbox.")] = False
    unconfined: Annotated[bool, Option("--unconfined", help="Audit even where there is no sandbox.")] = False

    @property
    def given(self) -> bool:
        return bool(self.file or self.session is not None or self.audit)

    def search(self, skills: Sequence[Path], problem: str | None) -> "Search":
        from upper.findings.search import plan_search

        return plan_search(skills, problem=problem, files=self.file or (), session=self.session, audit=self.audit)

    def options(self, options: TrialOptions, console: "Console | None") -> TrialOptions:
        """Add the user's consent to an audit with no sandbox. With a `console`, they are asked for it if need be."""
        from upper.findings.search import UNCONFINED_QUESTION, may_audit

        if self.unconfined:
            return replace(options, unconfined=True)
        if self.audit and console and not may_audit(options):
            return replace(options, unconfined=Asker(console)(UNCONFINED_QUESTION))
        return options


def can_ask(as_json: bool) -> bool:
    return sys.stdin.isatty() and not as_json


def text_or_stdin(text: str | None, name: str) -> str | None:
    if text != "-":
        return text
    decoded = decode(sys.stdin.buffer.read())
    if decoded is None or not decoded[0].strip():
        raise UpperError(f"{name} is `-`, but standard input holds no UTF-8 or UTF-16 text")
    return decoded[0]


def show_conversation(search: "Search", console: "Console") -> None:
    """A conversation is private, so the user sees what is taken from it before any model does."""
    from upper.report.blocks import say
    from upper.report.text import plain, quoted

    if search.complaint and search.complaint.preview:
        say(console, quoted(plain(search.complaint.preview), max_lines=sys.maxsize))


@dataclass(frozen=True)
class Asker:
    console: "Console"

    def __call__(self, question: str) -> bool:
        from upper.report.text import plain

        try:
            return self.console.input(plain(f"{question} [y/N] ")).strip().lower() in ("y", "yes")
        except EOFError:
            return False
