"""`upper doctor`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from upper.cli.flags import AsJson, Fixer, SkillPath, StateDir
from upper.cli.output import FAILED, OK, print_json

if TYPE_CHECKING:
    from upper.cli.doctor_checks import Finding

_STYLES = {"ok": "green", "optional": "yellow", "missing": "red"}


def doctor(
    skill: SkillPath = None,
    fixer: Fixer = None,
    engine: Annotated[list[str] | None, Option(envvar="UPPER_ENGINE", help="The agent under test.")] = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> int:
    """Say what is present, what is missing, and the command that mends it.

    In a sandbox, it names the permission to ask for. No model is called. Exits 1 if a repair lacks something.
    """
    from upper.cli.doctor_checks import examine
    from upper.cli.preflight import preflight

    findings = [*examine(skill, fixer), *preflight(skill, state_dir, engine or [])]
    ready = all(finding.status != "missing" for finding in findings)
    if as_json:
        print_json({"ok": ready, "checks": [asdict(finding) for finding in findings]})
    else:
        _print(findings)
    return OK if ready else FAILED


def _print(findings: "list[Finding]") -> None:
    from rich.console import Console
    from rich.text import Text

    from upper.report.text import plain

    # Lines are not wrapped, so that a command can be copied whole.
    console = Console(soft_wrap=True, highlight=False)
    width = max(len(finding.name) for finding in findings)
    for finding in findings:
        status = Text(f"{finding.status:<10}", _STYLES[finding.status])
        console.print(Text.assemble(status, f"{finding.name:<{width}}  ", plain(finding.detail)))
        if finding.remedy:
            console.print(Text.assemble(" " * (width + 12), ("$ ", "dim"), plain(finding.remedy)))
    missing = [finding.name for finding in findings if finding.status == "missing"]
    absent = [finding.name for finding in findings if finding.may_fail_cases]
    verdict = "upper is ready."
    if missing:
        verdict = f"To mend: {', '.join(missing)}."
    elif absent:
        verdict = f"upper can run, but the skill may need what is not installed: {', '.join(absent)}."
    console.print(Text(f"\n{verdict}", "bold"))
