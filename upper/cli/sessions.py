"""`upper sessions`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from upper.cli.flags import AsJson
from upper.cli.output import OK, print_json
from upper.system.errors import UpperError


def sessions(
    skill: Annotated[
        Path | None,
        Argument(metavar="[SKILL]", help="The skill's folder or name. Default: the nearest skill, else any skill."),
    ] = None,
    agent: Annotated[
        str | None, Option(metavar="NAME", help="Only this agent: claude-code, codex, qwen-code or opencode.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="Only from then on: a date, an age such as 3d, or yesterday.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Also conversations in which the skill did not load.")] = False,
    as_json: AsJson = False,
) -> int:
    """List your agents' past conversations that used a skill, with the signs of trouble. No model is asked."""
    from upper.sessions.listing import list_sessions

    found = list_sessions(skill, agent=agent, since=since, every=every)
    if as_json:
        print_json(found.model_dump(mode="json"))
        return OK
    from upper.report.sessions import print_sessions
    from upper.report.terminal import showing

    with showing() as console:
        print_sessions(console, found, _as_fix_takes_it(skill))
    return OK


def _as_fix_takes_it(skill: Path | None) -> str:
    """`fix` needs the skill's folder, where `sessions` can do with its name or with nothing."""
    from upper.skill.find import find_skill

    try:
        find_skill(skill)
    except UpperError:
        return "SKILL_FOLDER"
    return str(skill or ".")
