"""Pieces of terminal output that the live display and the summaries share."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from upper.report import words
from upper.report.text import MARGIN, diff_text, one_line, plain, quoted
from upper.results.events import PatchProposed
from upper.results.repair import Attempt, Blocker
from upper.system.text import plural

MAX_DIFF_LINES = 120
MAX_EVIDENCE_LINES = 8
_COLOURS: dict[words.Tone, str] = {"good": "green", "bad": "red", "warn": "yellow", "quiet": "dim"}


def say(console: Console, *lines: Text) -> None:
    """In one write, so that threads do not interleave, and unwrapped, so that paths and commands can be copied."""
    if console.is_terminal:
        lines = tuple(part for text in lines for line in text.split("\n") for part in _behind_margin(console, line))
    if lines:
        console.print(Text("\n").join(lines), soft_wrap=True)


def _behind_margin(console: Console, line: Text) -> list[Text]:
    """Only quoted lines are wrapped, since the terminal would break them into the margin."""
    if not line.plain.startswith(MARGIN) or line.cell_len <= console.width:
        return [line]
    parts = line[len(MARGIN) :].wrap(console, max(console.width - len(MARGIN), 10))
    return [line[: len(MARGIN)] + part for part in parts]


def coloured(state: str, text: str | None = None) -> Text:
    return plain(words.spaced(state) if text is None else text, _COLOURS[words.tone(state)])


def labelled(label: str, text: object, style: str = "") -> Text:
    return Text.assemble((f"{label} ", "bold"), plain(text, style))


def table(*headers: str) -> Table:
    grid = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for header in headers:
        grid.add_column(plain(header), overflow="fold")
    return grid


def proposal_lines(patch: Attempt | PatchProposed) -> list[Text]:
    lines = [Text.assemble((f"Attempt {patch.number}: ", "bold"), one_line(patch.summary))]
    evidence = "" if patch.evidence == patch.summary else patch.evidence
    # A new test is stored with the cause `eval`, which would read as "the eval is wrong".
    only_adds_tests = patch.cause == "eval" and patch.purpose != "repair"
    if not only_adds_tests and (patch.cause != "unknown" or evidence):
        lines.append(Text.assemble("  Cause: ", (patch.cause, "cyan")))
    if evidence:
        lines.append(quoted(plain(evidence, "dim"), MAX_EVIDENCE_LINES))
    if patch.diff:
        lines += [Text("  Patch:"), quoted(diff_text(patch.diff), MAX_DIFF_LINES)]
    return lines


def verdict_lines(attempt: Attempt) -> list[Text]:
    facts = [attempt.reason, plural(attempt.runs, "engine run")]
    facts += [f"commit {attempt.commit[:8]}"] if attempt.commit else []
    verdict = coloured(attempt.verdict, words.verdict_word(attempt))
    lines = [
        Text.assemble((f"Attempt {attempt.number} ", "bold"), verdict, (f" ({', '.join(facts)})", "dim")),
        quoted(plain(words.verdict_detail(attempt)), MAX_EVIDENCE_LINES),
    ]
    if attempt.cases:
        heading = "Harmed" if attempt.reason == "regression" else "Cases"
        lines.append(Text(f"  {heading}: {one_line(words.listed(attempt.cases))}"))
    return lines + [Text(f"  Flag: {one_line(flag)}", "yellow") for flag in attempt.flags]


def blocker_heading(blocker: Blocker) -> Text:
    cases = f": {one_line(words.listed(blocker.cases))}" if blocker.cases else ""
    return Text.assemble(("Blocked", "bold red"), f" ({blocker.cause}){cases}")


def blocker_lines(blocker: Blocker) -> list[Text]:
    lines = [blocker_heading(blocker), quoted(plain(blocker.detail), 2 * MAX_EVIDENCE_LINES)]
    lines += [Text(f"  Tried: {one_line(tried)}", "dim") for tried in blocker.tried]
    if blocker.diff:
        lines += [Text("  Patch that waits:"), quoted(diff_text(blocker.diff), MAX_DIFF_LINES)]
    return [*lines, labelled("  Next step:", one_line(blocker.next_step, 2000))]
