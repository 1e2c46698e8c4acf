"""Show events as they happen: live progress on a terminal, plain log lines anywhere else."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.text import Text

from upper.report import blocks, words
from upper.report.faults import finding_heading
from upper.report.progress import Board, Row
from upper.report.text import clean, one_line
from upper.results import events
from upper.results.repair import Attempt
from upper.system.events import Activity, Event, Notice, listening
from upper.system.text import plural

LOG_WIDTH = 120
MAX_LOGGED_TRIALS = 50


def open_console(stderr: bool = False) -> Console:
    """One that reads no markup in what it prints."""
    sized = (sys.stderr if stderr else sys.stdout).isatty() or "COLUMNS" in os.environ
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=None if sized else LOG_WIDTH)


class Display:
    def __init__(self, console: Console) -> None:
        self.console = console
        self._board = Board(console)
        self._lock = threading.RLock()
        self._told: set[Notice] = set()
        self._proposed: set[tuple[str, int]] = set()
        self._iterations = 1

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Takes down the rows of work that an error or Ctrl-C cut short inside it."""
        before = set(self._board.rows)
        try:
            yield
        finally:
            with self._lock:
                for key in set(self._board.rows) - before:
                    self._board.close(key)

    def show(self, event: Event) -> None:
        with self._lock:
            match event:
                case Notice():
                    self._notice(event)
                case Activity():
                    self._activity(event)
                case events.RunPlanned():
                    self._iterations = event.iterations
                case events.IterationStarted() if self._iterations > 1:
                    self._say(None, Text(f"Iteration {event.iteration}", "bold"))
                case events.BatchStarted():
                    self._batch_started(event)
                case events.TrialStarted() if row := self._board.rows.get(event.batch):
                    row.running[event.index] = event.case_id
                case events.TrialFinished() if row := self._board.rows.get(event.batch):
                    self._trial_finished(row, event)
                case events.BatchFinished() if row := self._board.close(event.batch):
                    self._batch_finished(row)
                case events.FixerStep():
                    self._say(event.skill, Text(one_line(event.text), "dim"))
                case events.PatchProposed():
                    self._proposed.add((event.skill, event.number))
                    self._proposal(event.skill, event)
                case events.PatchDecided():
                    self._decided(event)
                case events.FaultsFound():
                    for finding in event.findings:
                        self._say(event.skill, finding_heading(finding))
                case events.Blocked():
                    heading = blocks.blocker_heading(event.blocker)
                    self._say(event.skill, heading + Text(f". {one_line(event.blocker.detail, 160)}"))

    def _say(self, skill: str | None, first: Text, *rest: Text) -> None:
        """Each block names its skill, since several may be at work at once."""
        prefix = Text(f"[{one_line(skill)}] " if skill else "", "blue")
        blocks.say(self.console, Text.assemble(prefix, first), *rest)

    def _notice(self, notice: Notice) -> None:
        if notice in self._told:
            return
        if notice.warning or notice.once:
            self._told.add(notice)
        self._say(None, Text.assemble(("Warning: " if notice.warning else "", "yellow"), clean(notice.text)))

    def _activity(self, event: Activity) -> None:
        if event.finished:
            self._board.close(event.label)
            return
        if (row := self._board.rows.get(event.label)) is None:
            self._board.open(event.label, row := Row(one_line(event.label), event.total))
            if not self._board.animated:
                self._say(None, Text(row.label))
        row.total = event.total
        if row.advance(event.done) and not self._board.animated:
            self._say(None, Text(f"{row.label}: {row.amount}"))

    def _batch_started(self, event: events.BatchStarted) -> None:
        row = Row(one_line(event.label), event.total, skill=one_line(event.skill), sides=event.sides)
        self._board.open(event.batch, row)
        if event.total and not self._board.animated:
            self._say(row.skill, Text(f"{row.label}: {plural(event.total, 'trial')}"))

    def _trial_finished(self, row: Row, event: events.TrialFinished) -> None:
        trial = event.trial
        row.running.pop(event.index, None)
        row.statuses[event.index] = trial.status
        another_tenth = row.advance(row.done + 1)
        if self._board.animated:
            return
        if (row.total or 0) <= MAX_LOGGED_TRIALS:
            baseline = ", without the skill" if trial.configuration == "without_skill" else ""
            version = f", {row.sides[event.index]} skill" if row.sides else baseline
            facts = f" {one_line(trial.case_id)} ({words.duration(trial.duration_ms / 1000)}{version})"
            error = f": {one_line(trial.error, 160)}" if trial.error else ""
            self._say(row.skill, Text.assemble("  ", blocks.coloured(trial.status), facts, error))
        elif another_tenth:
            self._say(row.skill, Text(f"  {row.amount} done: {row.counts}"))

    def _batch_finished(self, row: Row) -> None:
        if row.done and self._board.animated:
            self._say(row.skill, Text(f"{row.label}: {row.counts} ({row.elapsed})", "dim"))

    def _proposal(self, skill: str, patch: events.PatchProposed | Attempt) -> None:
        self._say(skill, *blocks.proposal_lines(patch))

    def _decided(self, event: events.PatchDecided) -> None:
        if (event.skill, event.attempt.number) not in self._proposed:
            self._proposal(event.skill, event.attempt)
        self._proposed.add((event.skill, event.attempt.number))
        self._say(event.skill, *blocks.verdict_lines(event.attempt))


_current: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def showing(as_json: bool = False) -> Iterator[Console]:
    """Show this context's events, on standard error if `as_json`. Inside another `showing`, it joins that one."""
    with ExitStack() as stack:
        if (display := _current.get()) is None:
            display = Display(open_console(stderr=as_json))
            stack.callback(_current.reset, _current.set(display))
            stack.enter_context(listening(display.show))
        stack.enter_context(display.scope())
        yield display.console
