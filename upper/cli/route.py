"""`upper route`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from upper.cli.flags import AsJson, BudgetFlags, TrialFlags
from upper.cli.output import FAILED, OK, print_error, print_json
from upper.system.errors import UpperError
from upper.system.text import plural

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

    from upper.evaluate.routing.table import Route, Routing

MAX_GRID_SKILLS = 12


def route(
    folders: Annotated[
        list[Path] | None, Argument(metavar="[DIR]...", help="Skills, or folders of skills. Default: this folder.")
    ] = None,
    *,
    trial: TrialFlags,
    budget: BudgetFlags,
    as_json: AsJson = False,
) -> int:
    """Show which of several skills each request reaches.

    A model chooses from the descriptions alone, or with --engine a real agent does. The requests are the skills'
    trigger cases; for a skill without any, the fixer writes some.
    """
    from upper.evaluate.budget import Budget, OutOfBudget
    from upper.evaluate.routing.run import route_requests
    from upper.report.terminal import showing
    from upper.skill.find import find_skills

    spending = Budget(budget.limits())
    with showing(as_json) as console:
        try:
            routing = route_requests(find_skills(folders or [Path.cwd()]), trial.options(), spending)
        except OutOfBudget as error:
            print_error(UpperError(str(error)), as_json)
            return FAILED
        _show(console, routing)
    if as_json:
        print_json({**routing.model_dump(mode="json"), "spent": spending.spent.model_dump()})
    return FAILED if routing.misrouted or routing.errored or not routing.requests else OK


def _show(console: "Console", routing: "Routing") -> None:
    from upper.report.text import one_line, plain

    console.print()
    console.print(_table(routing))
    console.print()
    for item in routing.requests:
        if not item.correct or item.cell is None:
            line = f"{_fate(item)}: {one_line(item.request, 200)}"
            console.print(plain(line, "dim" if item.correct else "red"), soft_wrap=True)
    right = len(routing.requests) - routing.misrouted - routing.errored
    console.print(plain(f"{right} of {plural(len(routing.requests), 'request')} went right on {routing.router}."))
    if strays := sum(item.cell is None and not item.error for item in routing.requests):
        console.print(f"{strays} of those only kept clear of one skill, and reached another that no case speaks of.")
    if written := sum(item.generated for item in routing.requests):
        console.print(f"{written} of the requests were model-written. `upper add-evals SKILL` writes lasting ones.")
    if routing.misrouted:
        console.print("`upper fix SKILL` rewrites a description, and checks it against its neighbours' requests.")


def _table(routing: "Routing") -> "Table":
    """Rows are where requests should go. Columns are numbered, as names would not fit."""
    from rich.table import Column, Table
    from rich.text import Text

    from upper.report.text import plain

    names = list(routing.confusion)
    grid = len(routing.skills) <= MAX_GRID_SKILLS
    heads = [*map(str, range(1, len(names))), "none"] if grid else ["Reached"]
    columns = (Column(head, justify="right") for head in (*heads, "Precision", "Recall"))
    table = Table("", Column("Expected \\ reached", overflow="fold"), *columns, box=None, pad_edge=False)
    scores = {score.skill: (score.precision, score.recall) for score in routing.skills}
    for number, (name, row) in enumerate(routing.confusion.items(), 1):
        counts = [Text(str(row.get(to, "·")), "red" if to in row and to != name else "") for to in names if grid]
        listed = [] if grid else [plain(", ".join(f"{to} {count}" for to, count in row.items()))]
        shares = ["-" if share is None else f"{share:.0%}" for share in scores.get(name, ())]
        table.add_row(str(number) if name in scores else "", plain(name), *counts, *listed, *shares)
    return table


def _fate(item: "Route") -> str:
    if item.error:
        return f"not measured ({item.error})"
    reached = f"reached {item.reached or 'no skill'}"
    if item.correct:
        return f"{reached}, which no case speaks of"
    return f"{reached}, not {' or '.join(item.expected)}" if item.expected else f"{reached}, which it should not"
