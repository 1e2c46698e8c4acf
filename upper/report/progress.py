"""The rows at the foot of a terminal that show what is under way."""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from upper.report.text import one_line
from upper.report.words import counts_line, duration, listed

MAX_ROWS = 8
_BAR_FITS = 70


@dataclass
class Row:
    """A batch of trials, or an activity whose `done` and `total` are bytes."""

    label: str
    total: int | None = None
    done: int = 0
    skill: str | None = None
    sides: tuple[str, ...] = ()
    statuses: dict[int, str] = field(default_factory=dict)
    running: dict[int, str] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> str:
        return duration(time.monotonic() - self.started)

    @property
    def amount(self) -> str:
        if not self.total:
            return ""
        if self.skill is None:
            return f"{self.done / 1e6:,.0f}/{self.total / 1e6:,.0f} MB"
        return f"{self.done}/{self.total}"

    @property
    def counts(self) -> str:
        """Old and new apart: their sum says nothing."""
        if not self.sides:
            return counts_line(self.statuses.values())
        by_side: dict[str, list[str]] = {}
        for index, status in self.statuses.items():
            by_side.setdefault(self.sides[index], []).append(status)
        return "; ".join(f"{side} {counts_line(by_side[side])}" for side in ("old", "new") if side in by_side)

    def advance(self, done: int) -> bool:
        """True on passing another tenth, which is as often as a log needs to hear of it."""
        before, self.done = self.done, done
        return bool(self.total and done * 10 // self.total > before * 10 // self.total)


class Board:
    """Drawn on a timer rather than on each event, and only while it has rows, so a prompt can follow it."""

    def __init__(self, console: Console) -> None:
        self.rows: dict[Hashable, Row] = {}
        self.animated = console.is_interactive and console.file.isatty()
        self._console = console
        self._spinner = Spinner("dots", style="cyan")
        self._live: Live | None = None

    def open(self, key: Hashable, row: Row) -> None:
        self.rows[key] = row
        if self.animated and self._live is None:
            # Standard output is left alone, since under --json it holds the result and not the display.
            self._live = Live(console=self._console, get_renderable=self._draw, transient=True, redirect_stdout=False)
            self._live.start(refresh=True)

    def close(self, key: Hashable) -> Row | None:
        row = self.rows.pop(key, None)
        if self._live and not self.rows:
            self._live.stop()
            self._live = None
        return row

    def _draw(self) -> Table:
        """Runs in rich's thread under rich's lock, so it copies what it reads and takes no lock of ours."""
        rows = list(self.rows.values())
        grid = Table.grid(padding=(0, 1))
        width = self._console.width
        for row in rows[:MAX_ROWS]:
            label = _fitted(f"{row.skill}: {row.label}" if row.skill else row.label, width // 2 - 4)
            bar = ProgressBar(row.total, row.done, width=16) if row.total and width >= _BAR_FITS else Text()
            grid.add_row(self._spinner, label, bar, _fitted(_state(row), width // 2 - (width >= _BAR_FITS) * 17))
        if len(rows) > MAX_ROWS:
            grid.add_row("", Text(f"and {len(rows) - MAX_ROWS} more", "dim"))
        return grid


def _state(row: Row) -> Text:
    of_the_new = (status for index, status in list(row.statuses.items()) if not row.sides or row.sides[index] == "new")
    failed = sum(status in ("FAIL", "ERROR") for status in of_the_new)
    parts = [
        Text(row.amount),
        Text(f"{failed} failed" if failed else "", "red"),
        Text(row.elapsed, "dim"),
        Text(one_line(listed(list(row.running.values()), 3)), "dim"),
    ]
    return Text("  ").join(part for part in parts if part)


def _fitted(text: Text | str, width: int) -> Text:
    line = Text(text) if isinstance(text, str) else text
    line.truncate(max(width, 8), overflow="ellipsis")
    line.no_wrap = True
    return line
