"""`upper diagnose`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from upper.cli.flags import AsJson, SkillPath, TrialFlags
from upper.cli.output import OK, print_json


def diagnose(
    trial: TrialFlags,
    skill: SkillPath = None,
    result: Annotated[Path | None, Option(metavar="FILE", help="Explain this result, not the latest.")] = None,
    on: Annotated[
        Literal["branch", "folder"] | None, Option(help="Default: the branch while a repair is open.")
    ] = None,
    no_model: Annotated[bool, Option("--no-model", help="Give only what code can settle.")] = False,
    as_json: AsJson = False,
) -> int:
    """Group the failures of the latest result by cause, with evidence. Runs the suite if no result is current."""
    from upper.repair.diagnose import diagnose_skill
    from upper.report.summary import print_diagnoses
    from upper.report.terminal import showing
    from upper.skill.find import find_skill

    with showing(as_json) as console:
        found = diagnose_skill(find_skill(skill), trial.options(), result=result, on=on, no_model=no_model)
        if not as_json:
            print_diagnoses(console, found.causes)
    if as_json:
        print_json(found.model_dump(mode="json"))
    return OK
