"""`upper fix`."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from upper.cli.background import detach as run_detached
from upper.cli.flags import AsJson, BudgetFlags, ChangedSince, Detach, GuardFlags, Record, SkillPaths, TrialFlags
from upper.cli.output import FAILED, INTERRUPTED, OK, print_json
from upper.cli.search_flags import Problem, SearchFlags, can_ask, show_conversation, text_or_stdin
from upper.evaluate.options import TrialOptions
from upper.system.errors import UpperError

if TYPE_CHECKING:
    from upper.repair.settings import FixSettings
    from upper.skill.find import SkillLocation


def fix(
    trial: TrialFlags,
    budget: BudgetFlags,
    guards: GuardFlags,
    search: SearchFlags,
    skills: SkillPaths = None,
    problem: Problem = None,
    result: Annotated[Path | None, Option(metavar="FILE", help="Start from this result, not the latest.")] = None,
    target: Annotated[
        float | None, Option(metavar="RATE", help="A check that passes less often needs work. Default: 0.8.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say the likely runs, cost and time.")] = False,
    cover: Annotated[bool, Option("--cover", help="First add cases for rules that have none.")] = False,
    candidates: Annotated[int, Option(min=1, metavar="N", help="With --accept net: patches to try at each step.")] = 1,
    changed_since: ChangedSince = None,
    push: Annotated[bool, Option("--push", help="Push the repair's branch, never with force.")] = False,
    pull_request: Annotated[bool, Option("--pr", help="Push, and open or update a pull request with gh.")] = False,
    remote: Annotated[str, Option(help="Where --push and --pr push to.")] = "origin",
    summary: Annotated[Path | None, Option(metavar="FILE", help="Add a Markdown summary to this file.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write the outcome as JUnit XML.")] = None,
    record: Record = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Diagnose failing evals, patch the skill on a Git branch and rerun them, until they pass or are blocked.

    With --problem, --session or --audit it first turns a fault into a failing test, and needs no suite.
    Your files stay as they are until `upper apply`. After an interruption, the same command goes on.
    """
    from upper.models.recording import recording
    from upper.repair.fix import fix_skills
    from upper.repair.settings import FixSettings
    from upper.report.junit import fix_junit
    from upper.report.markdown import fix_markdown
    from upper.report.summary import print_fix
    from upper.report.terminal import showing
    from upper.skill.find import find_skills
    from upper.system.files import write_atomic

    locations, options, limits = find_skills(skills, changed_since), trial.options(), budget.limits()
    settings = FixSettings(
        result=result,
        target=target,
        cover=cover,
        candidates=candidates,
        push=push,
        pull_request=pull_request,
        remote=remote,
        **vars(guards),
    )
    if detach and problem == "-":
        raise UpperError("--detach cannot read the problem from standard input; give it as text")
    planned = search.search([location.root for location in locations], text_or_stdin(problem, "--problem"))
    settings = replace(settings, search=planned)
    if dry_run:
        return _dry_run(locations, options, settings, as_json)
    for file in filter(None, (summary, junit)):
        _require_writable(file)
    if detach:
        return run_detached([location.root for location in locations], options.state_dir, as_json)
    with ExitStack() as stack:
        console = stack.enter_context(showing(as_json))
        options = search.options(options, console if can_ask(as_json) else None)
        show_conversation(planned, console)
        if record:
            stack.enter_context(recording(record))
        outcome = fix_skills(locations, options, limits, settings, selected=changed_since is not None)
        print_fix(console, outcome)
    if summary:
        gap = "\n" if summary.is_file() and summary.stat().st_size else ""
        with summary.open("a", encoding="utf-8", errors="replace") as page:
            page.write(gap + fix_markdown(outcome))
    if junit:
        write_atomic(junit, fix_junit(outcome))
    if as_json:
        print_json(outcome.model_dump(mode="json"))
    return {"passed": OK, "interrupted": INTERRUPTED}.get(outcome.status, FAILED)


def _dry_run(locations: "list[SkillLocation]", options: TrialOptions, settings: "FixSettings", as_json: bool) -> int:
    from upper.repair.dry_run import dry_run
    from upper.report.summary import print_dry_run
    from upper.report.terminal import showing

    with showing(as_json) as console:
        outcome = dry_run(locations, options, settings)
        print_dry_run(console, outcome)
    if as_json:
        print_json(outcome.model_dump(mode="json"))
    return OK


def _require_writable(file: Path) -> None:
    """Found out now, not after a night's work."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise UpperError("a report cannot be written here; name a file that can be", file)
