"""`upper install` and `upper installed`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from upper.cli.flags import AsJson
from upper.cli.output import FAILED, OK, print_json
from upper.system.agents import AGENTS, agent_named

_LABELS = [agent.label for agent in AGENTS.values()]
_AGENTS = f"{', '.join(_LABELS[:-1])} or {_LABELS[-1]}"


def install(
    skill: Annotated[Path | None, Argument(metavar="[SKILL]", help="Default: upper's own, skill-upper.")] = None,
    *,
    agent: Annotated[list[str], Option(metavar="NAME", help=f"{_AGENTS}. Repeat it for several.")],
    everywhere: Annotated[bool, Option("--global", help="For every project, not only the current folder.")] = False,
    as_json: AsJson = False,
) -> int:
    """Put a skill where an agent finds it, or update the copy that upper put there.

    Someone else's skill of the same name, and a copy that you have edited, are left as they are.
    """
    from upper.report.terminal import showing
    from upper.report.text import plain
    from upper.skill.find import find_skill
    from upper.skill.install import install_skill

    agents = dict.fromkeys(agent_named(name).label for name in agent)
    root = find_skill(skill).root if skill else None
    outcomes = [install_skill(root, name, "global" if everywhere else "project", Path.cwd()) for name in agents]
    with showing(as_json) as console:
        for outcome in outcomes:
            console.print(
                plain(f"{outcome.skill} for {outcome.agent}: {outcome.status}, {outcome.path}"), soft_wrap=True
            )
            if outcome.detail:
                console.print(plain(outcome.detail), style="yellow", soft_wrap=True)
    if as_json:
        print_json({"installations": [outcome.model_dump(mode="json") for outcome in outcomes]})
    return FAILED if any(outcome.status == "refused" for outcome in outcomes) else OK


def installed(
    agent: Annotated[list[str] | None, Option(metavar="NAME", help=f"Only for {_AGENTS}.")] = None,
    as_json: AsJson = False,
) -> int:
    """List the skills that agents find from the current folder, with their versions."""
    from rich.table import Column, Table

    from upper.report.terminal import showing
    from upper.report.text import plain
    from upper.skill.install import list_installed

    skills = list_installed(Path.cwd(), [agent_named(name).label for name in agent or AGENTS])
    if as_json:
        print_json({"skills": [skill.model_dump(mode="json") for skill in skills]})
        return OK
    titles = ("Skill", "Version", "Scope", "Agents", "Path")
    table = Table(*(Column(title, overflow="fold") for title in titles), box=None, pad_edge=False)
    for skill in skills:
        cells = (skill.name, skill.version or "-", skill.scope, ", ".join(skill.agents), str(skill.path))
        table.add_row(*map(plain, cells))
    with showing() as console:
        console.print(table if skills else "No skills are installed.")
    return OK
