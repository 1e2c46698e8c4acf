"""`upper status`, `apply` and `discard`."""

import time
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from upper.cli.background import background_output, background_progress
from upper.cli.flags import AsJson, SkillPath, StateDir
from upper.cli.output import FAILED, OK, print_json, print_json_by_key
from upper.evaluate.options import TrialOptions
from upper.system.stop import pause

if TYPE_CHECKING:
    from rich.console import Console

    from upper.repair.lifecycle import RepairState

_POLL_SECONDS = 0.2


def status(
    skill: SkillPath = None,
    diff: Annotated[bool, Option("--diff", help="Show what the repair would change.")] = False,
    wait: Annotated[float, Option(min=0, metavar="SECONDS", help="Wait this long for a running command.")] = 0,
    brief: Annotated[bool, Option("--brief", help="With --json: leave out `summary` and what is empty.")] = False,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> int:
    """Show the open repair, and the progress or outcome of the last command."""
    from upper.repair.lifecycle import repair_status
    from upper.repair.running import is_running
    from upper.report.terminal import showing
    from upper.results import state
    from upper.skill.find import find_skill

    location = find_skill(skill)
    folder, deadline = state.state_dir(location.root, state_dir), time.monotonic() + wait
    while is_running(folder) and time.monotonic() < deadline:
        pause(_POLL_SECONDS)
    with showing(as_json):
        found = repair_status(location, TrialOptions(state_dir=state_dir))
    # `--detach` clears the last outcome, so none means that the background command is the latest.
    progress = background_progress(folder) if found.last is None else []
    found.last = found.last or background_output(folder)
    if as_json:
        shown = {**found.model_dump(mode="json", exclude=set() if diff else {"diff"}), "progress": progress}
        print_json_by_key(_in_brief(shown) if brief else shown)
    else:
        with showing() as console:
            _print_status(console, found, progress, diff)
    return OK


def _in_brief(status: dict[str, Any]) -> dict[str, Any]:
    """What an agent needs as it waits. It reads this again and again, and has written the diffs itself."""
    brief = {key: value for key, value in status.items() if value and key != "summary"}
    if "waiting" in brief:
        wanted = ("number", "summary", "verdict", "reason", "detail")
        brief["waiting"] = [{key: attempt[key] for key in wanted} for attempt in brief["waiting"]]
    return brief


def _print_status(console: "Console", found: "RepairState", progress: list[str], diff: bool) -> None:
    from upper.report.summary import print_attempt, print_repair
    from upper.report.text import diff_text, plain

    on_branch = f" on {found.branch}" if found.branch else ""
    headline = {"none": "No repair is open.", "open": f"A repair is open{on_branch}.", "running": "upper is running."}
    last = found.last or {}
    lines = [headline[found.state], *progress]
    if found.outdated and found.state == "open":
        lines.append("The branch has changed since it was last tested; `upper fix` tests it again.")
    if "error" in last:
        lines.append(f"The last command failed: {last['error']['message']}")
    elif "verdict" in last:
        lines.append(f"The last patch: {last['verdict']} ({last['reason']}). {last['detail']}")
    elif "total" in last:
        lines.append(f"The last run: {last['passed']} of {last['total']} cases passed.")
    console.print(plain("\n".join(lines)), soft_wrap=True)
    if found.summary and found.state == "open":
        print_repair(console, found.summary)
    shown = {blocker.diff for blocker in found.summary.blockers} if found.summary else set()
    for attempt in (attempt for attempt in found.waiting if attempt.diff not in shown):
        print_attempt(console, attempt)
    if diff and found.state != "none":
        console.print(diff_text(found.diff) if found.diff else "The repair changes nothing yet.", soft_wrap=True)


def apply(skill: SkillPath = None, state_dir: StateDir = None, as_json: AsJson = False) -> int:
    """Merge the repair into your files, whole or not at all. Nothing is staged or committed."""
    from upper.repair.lifecycle import apply_repair
    from upper.report.terminal import showing
    from upper.report.text import plain
    from upper.skill.find import find_skill

    with showing(as_json) as console:
        done = apply_repair(find_skill(skill), TrialOptions(state_dir=state_dir))
        console.print(plain(done.describe()), soft_wrap=True)
    if as_json:
        print_json(done.model_dump(mode="json"))
    return OK if done.applied else FAILED


def discard(skill: SkillPath = None, state_dir: StateDir = None, as_json: AsJson = False) -> int:
    """Close the open repair and delete its branch. Your files stay as they are, and your commits are kept."""
    from upper.repair.lifecycle import discard_repair
    from upper.report.terminal import showing
    from upper.report.text import plain
    from upper.skill.find import find_skill

    with showing(as_json) as console:
        done = discard_repair(find_skill(skill), TrialOptions(state_dir=state_dir))
        console.print(plain(done.describe()), soft_wrap=True)
    if as_json:
        print_json(done.model_dump(mode="json"))
    return OK
