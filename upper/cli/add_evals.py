"""`upper add-evals`."""

import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from upper.cli.flags import AsJson, BudgetFlags, Record, SkillPath, TrialFlags
from upper.cli.output import FAILED, OK, print_error, print_json
from upper.cli.search_flags import Asker, SearchFlags, can_ask, show_conversation, text_or_stdin
from upper.system.errors import UpperError
from upper.system.text import plural

if TYPE_CHECKING:
    from rich.console import Console

    from upper.author.add_evals import AddedEvals
    from upper.findings.add_tests import AddedTests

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
    search: SearchFlags,
    record: Record = None,
    as_json: AsJson = False,
) -> int:
    """Write eval cases for a skill, and try each with and without it.

    With no WISH, the cases cover the rules that have none yet, and when the skill should load.
    With --file, --session or --audit, it writes only tests that show a fault, and so fail.
    """
    from upper.author.add_evals import add_evals as write
    from upper.author.add_evals import suite_to_extend
    from upper.evaluate.budget import Budget, OutOfBudget
    from upper.findings.add_tests import add_tests
    from upper.models.recording import recording
    from upper.report.terminal import showing
    from upper.skill.find import find_skill

    location = suite_to_extend(find_skill(skill))
    text = text_or_stdin(wish, "WISH")
    spending = Budget(budget.limits())
    target = location.suite_file or location.root
    added: AddedEvals
    with showing(as_json) as console, recording(record) if record else nullcontext():
        asking = console if can_ask(as_json) else None
        options = search.options(trial.options(), asking)
        try:
            if search.given:
                planned = search.search([location.root], text)
                show_conversation(planned, console)
                added = add_tests(location, planned, options, spending)
                _show_findings(console, added, target)
                succeeded = planned.complaint is None or added.findings[0].state == "reproduced"
            else:
                added = write(location, text, options, budget=spending, confirm=Asker(asking) if asking else None)
                _show_rules(console, added)
                _show_cases(console, added)
                _show_next_step(console, added, target)
                succeeded = bool(added.cases) or not (added.warnings or added.uncovered)
        except OutOfBudget as error:
            print_error(UpperError(f"nothing was written: {error}"), as_json)
            return FAILED
    if as_json:
        print_json({**added.model_dump(mode="json"), "spent": spending.spent.model_dump()})
    return OK if succeeded else FAILED


def _show_findings(console: "Console", added: "AddedTests", target: Path) -> None:
    from upper.report.blocks import say
    from upper.report.faults import finding_lines
    from upper.report.text import plain

    written = sum(finding.state == "reproduced" for finding in added.findings)
    say(console, plain(""), *finding_lines(added.findings))
    if written:
        command = f"upper fix {shlex.quote(str(target))}"
        say(console, plain(f"Added {plural(written, 'failing test')}. Read what is new, then: {command}"))
    else:
        say(console, plain("No fault was reproduced, so nothing was written."))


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
