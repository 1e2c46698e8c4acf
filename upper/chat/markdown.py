"""Show a model's Markdown as it arrives, with no way for it to command the terminal."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from upper.models.protocol import OnText
from upper.report.text import clean

# rich drops HTML, and so a placeholder such as <name>. An entity could spell a code that `clean` has removed.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable(["entity", "image"])
_RUNNER_COMMAND = re.compile(r"^\s*(?=::)|(?<=#)(?=#\[)", re.MULTILINE)
# It may be the start of a secret, which is masked only once it is whole.
_UNFINISHED_WORD = re.compile(r"[!-~]{1,400}\Z")


def markdown(text: str) -> Markdown:
    """Links show their address."""
    rendered = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    rendered.parsed = _PARSER.parse(clean(text))
    return rendered


def print_markdown(console: Console, text: str) -> None:
    if not text.strip():
        return
    console.print()
    if console.is_terminal:
        console.print(markdown(text))
    else:
        console.print(Text(_RUNNER_COMMAND.sub(r"\g<0>\\", clean(text).strip())), soft_wrap=True)


def split_finished(text: str) -> tuple[str, str]:
    """The blocks that more text cannot change, and the rest. Only whole lines tell where a block starts."""
    lines = text.split("\n")
    tokens = _PARSER.parse("\n".join(lines[:-1]).replace("\r", " "))
    last = max((token.map[0] for token in tokens if token.level == 0 and token.map), default=0)
    return "\n".join(lines[:last]), "\n".join(lines[last:])


class _Stream:
    def __init__(self, console: Console) -> None:
        self.pending = ""
        self._console = console
        self._spinner = Spinner("dots", Text("Thinking", "dim"), style="cyan")

    def add(self, text: str) -> None:
        self.pending += text
        if "\n" in text and self._console.is_terminal:
            finished, self.pending = split_finished(self.pending)
            print_markdown(self._console, finished)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Only as many lines as the screen holds, since those above it could not be redrawn."""
        shown = _UNFINISHED_WORD.sub("", self.pending)
        for line in console.render_lines(markdown(shown), options, pad=False)[-max(console.height - 4, 1) :]:
            yield from (Segment.line(), *line)
        yield Segment.line()
        yield self._spinner


@contextmanager
def streaming(console: Console) -> Iterator[OnText]:
    """For one reply. Without a terminal, it is printed whole at the end, as it was written."""
    stream = _Stream(console)
    try:
        if console.is_terminal and console.is_interactive:
            with Live(stream, console=console, transient=True, refresh_per_second=12, redirect_stdout=False):
                yield stream.add
        else:
            yield stream.add
    finally:
        print_markdown(console, stream.pending)
