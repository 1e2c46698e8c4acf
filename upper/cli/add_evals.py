"""`upper add-evals`."""

import shlex
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from upper.cli.flags import AsJson, BudgetFlags, Record, SkillPath, TrialFlags
from upper.cli.output import FAILED, OK, print_error, print_json
from upper.system.errors import UpperError
from upper.system.text import decode, plural

if TYPE_CHECKING:
    from rich.console import Console

    from upper.author.add_evals import AddedEvals

Wish = Annotated[
    str | None,
    typer.Argument(metavar="[WISH]", help="What to test, or a bad answer to guard against. `-` reads standard input."),
]


def add_evals(
    skill: SkillPath = None,
    wish: Wish = None,
    *,
    trial: TrialFlags,
    budget: BudgetFlags,
    record: Record = None,
    as_json: AsJson = False,
) -> int:
    """Write eval cases for a skill, and try each with and without it.

    With no WISH, the cases cover the rules that have none yet, and when the skill should load.
    """
    from upper.author.add_evals import add_evals as write
    from upper.author.add_evals import suite_to_extend
    from upper.evaluate.budget import Budget, OutOfBudget
    from upper.models.recording import recording
    from upper.report.terminal import showing
    from upper.skill.find import find_skill

    location = suite_to_extend(find_skill(skill))
    text = _read_wish() if wish == "-" else wish
    spending = Budget(budget.limits())
    with showing(as_json) as console, recording(record) if record else nullcontext():
        confirm = _Asker(console) if sys.stdin.isatty() and not as_json else None
        try:
            added = write(location, text, trial.options(), budget=spending, confirm=confirm)
        except OutOfBudget as error:
            print_error(UpperError(f"nothing was written: {error}"), as_json)
            return FAILED
        _show_rules(console, added)
        _show_cases(console, added)
        _show_next_step(console, added, location.suite_file or location.root)
    if as_json:
        print_json({**added.model_dump(mode="json"), "spent": spending.spent.model_dump()})
    return OK if added.cases or not (added.warnings or added.uncovered) else FAILED


def _read_wish() -> str:
    decoded = decode(sys.stdin.buffer.read())
    if decoded is None or not decoded[0].strip():
        raise UpperError("WISH is `-`, but standard input holds no UTF-8 or UTF-16 text")
    return decoded[0]


@dataclass(frozen=True)
class _Asker:
    console: "Console"

    def __call__(self, question: str) -> bool:
        from upper.report.text import plain

        try:
            return self.console.input(plain(f"{question} [y/N] ")).strip().lower() in ("y", "yes")
        except EOFError:
            return False


def _show_rules(console: "Console", added: "AddedEvals") -> None:
    from rich.table import Table
    from rich.text import Text

    from upper.report.text import plain

    if not added.rules:
        return
    table = Table("Rule", "Where", "Cases", box=None, pad_edge=False)
    for rule in added.rules:
        cases = plain(", ".join(rule.cases)) if rule.cases else Text("none", "yellow")
        table.add_row(plain(rule.text), plain(f"{rule.file}:{rule.line}"), cases)
    console.print()
    console.print(table)


def _show_cases(console: "Console", added: "AddedEvals") -> None:
    from upper.report.text import plain

    for case in added.cases:
        without = f", {case.without_skill} without the skill" if case.without_skill else ""
        console.print()
        console.print(plain(f"{case.id}: {case.with_skill or 'not tried'}{without} ({case.file})"), style="bold")
        for source in case.covers:
            console.print(plain(f"  covers {source}"), style="dim")
        for failure in case.failures:
            console.print(plain(f"  not met: {failure}"), style="red")
        for warning in case.warnings:
            console.print(plain(f"  warning: {warning}"), style="yellow")


def _show_next_step(console: "Console", added: "AddedEvals", target: Path) -> None:
    from upper.report.text import plain

    covered = f"{len(added.rules) - len(added.uncovered)} of {plural(len(added.rules), 'rule')}"
    console.print()
    console.print(plain(f"Added {plural(len(added.cases), 'case')}. Cases cover {covered}."))
    if added.cases:
        command = "fix" if any(case.with_skill == "FAIL" for case in added.cases) else "run"
        console.print(plain(f"Read the new cases, then: upper {command} {shlex.quote(str(target))}"), soft_wrap=True)
