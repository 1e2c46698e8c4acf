"""`upper diagnose`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from upper.cli.flags import AsJson, BudgetFlags, SkillPath, TrialFlags
from upper.cli.output import FAILED, OK, print_error, print_json
from upper.system.errors import UpperError


def diagnose(
    trial: TrialFlags,
    budget: BudgetFlags,
    skill: SkillPath = None,
    result: Annotated[Path | None, Option(metavar="FILE", help="Explain this result, not the latest.")] = None,
    on: Annotated[
        Literal["branch", "folder"] | None, Option(help="Default: the branch while a repair is open.")
    ] = None,
    no_model: Annotated[bool, Option("--no-model", help="Give only what code can settle.")] = False,
    as_json: AsJson = False,
) -> int:
    """Group the failures of the latest result by cause, with evidence. Runs the suite if no result is current."""
    from upper.evaluate.budget import Budget, OutOfBudget
    from upper.repair.diagnose import diagnose_skill
    from upper.report.summary import print_diagnoses
    from upper.report.terminal import showing
    from upper.skill.find import find_skill

    location, options, spending = find_skill(skill), trial.options(), Budget(budget.limits())
    try:
        with showing(as_json) as console:
            found = diagnose_skill(location, options, result=result, on=on, no_model=no_model, budget=spending)
            if not as_json:
                print_diagnoses(console, found.causes)
    except OutOfBudget as error:
        print_error(UpperError(f"stopped, since {error}; run it again {error.advice}"), as_json)
        return FAILED
    if as_json:
        print_json(found.model_dump(mode="json"))
    return OK
