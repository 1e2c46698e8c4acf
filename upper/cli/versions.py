"""`upper versions`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from upper.cli.flags import AsJson, SkillPath
from upper.cli.output import OK, print_json
from upper.system.text import plural

if TYPE_CHECKING:
    from rich.console import Console

    from upper.skill.history import Switched, Version


def versions(
    skill: SkillPath = None,
    switch: Annotated[
        str | None, Option(metavar="V", help="Put this version, tag or commit in the folder. Nothing is committed.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """List a skill's versions from Git history, or restore one. Uncommitted work is saved first."""
    from upper.report.terminal import showing
    from upper.skill.find import find_skill
    from upper.skill.history import History
    from upper.skill.snapshot import Snapshot
    from upper.skill.versions import version_of

    root = find_skill(skill).root
    history = History(root)
    switched = None if switch is None else history.switch(switch)
    listed, current = history.versions(), version_of(Snapshot.read(root))
    if as_json:
        rows = [asdict(version) for version in listed]
        print_json({"current": current, "versions": rows, "switched": switched and asdict(switched)})
        return OK
    with showing() as console:
        if switched:
            _print_switch(console, switched, skill)
        else:
            _print_versions(console, root, listed, current)
    return OK


def _print_versions(console: "Console", root: Path, listed: "list[Version]", current: str | None) -> None:
    from upper.report.blocks import labelled, say, table
    from upper.report.text import plain

    say(console, labelled(f"{root.name}:", f"the folder holds {f'version {current}' if current else 'no version'}"))
    if not listed:
        say(console, plain("It has not been committed yet."))
        return
    grid = table("Version", "Date", "Commit", "")
    for each in listed:
        name = f"{each.name} ({each.version})" if each.saved and each.version else each.name
        style = "green" if current and each.version == current and not each.saved else ""
        grid.add_row(plain(name, style), each.date, each.commit[:8], plain(each.subject))
    console.print(grid)


def _print_switch(console: "Console", switched: "Switched", skill: Path | None) -> None:
    from upper.report.blocks import say
    from upper.report.text import plain

    if not switched.files:
        say(console, plain(f"The folder already holds {switched.to.name}."))
        return
    lines = [f"Restored {switched.to.name}: {plural(len(switched.files), 'file')} changed, nothing committed."]
    if switched.saved:
        command = shlex.join(["upper", "versions", *([str(skill)] if skill else []), "--switch", switched.saved.name])
        lines += ["Your uncommitted work is saved. To get it back:", f"  {command}"]
    say(console, *map(plain, lines))
