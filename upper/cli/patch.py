"""`upper draft`, `try` and `approve`."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from upper.cli.background import detach as run_detached
from upper.cli.flags import AsJson, BudgetFlags, Detach, GuardFlags, SkillPath, StateDir, TrialFlags
from upper.cli.output import FAILED, OK, print_json
from upper.evaluate.options import TrialOptions
from upper.system.errors import UpperError

if TYPE_CHECKING:
    from upper.repair.manual import TryOutcome

Unconfined = Annotated[bool, Option("--unconfined", help="Run an audit's tests where there is no sandbox.")]


def draft(skill: SkillPath = None, state_dir: StateDir = None, as_json: AsJson = False) -> int:
    """Print the path of an editable copy of the repair's branch. Edit it, then `upper try --from` that path."""
    from upper.repair import manual
    from upper.report.terminal import showing
    from upper.skill.find import find_skill

    with showing(as_json=True):
        path = manual.draft(find_skill(skill), TrialOptions(state_dir=state_dir))
    if as_json:
        print_json({"path": str(path)})
    else:
        print(path)
    return OK


def try_patch(
    trial: TrialFlags,
    budget: BudgetFlags,
    guards: GuardFlags,
    skill: SkillPath = None,
    copy: Annotated[Path | None, Option("--from", metavar="DIR", help="A draft, or any edited copy.")] = None,
    patch: Annotated[Path | None, Option(metavar="FILE", help="A diff relative to the skill; - reads it.")] = None,
    why: Annotated[str | None, Option("-m", "--message", metavar="WHY", help="The commit's subject.")] = None,
    problem: Annotated[str | None, Option(metavar="TEXT", help="The user's complaint that its test shows.")] = None,
    basis: Annotated[
        str | None, Option(metavar="QUOTE", help="Instead, the passage of the skill or the crash that backs its test.")
    ] = None,
    unproven: Annotated[
        bool, Option("--unproven", help="Keep it without a gain, if it harms no case. The report flags it.")
    ] = False,
    unconfined: Unconfined = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Put a patch through the guards and the gate, and commit it on the repair's branch if it passes."""
    from upper.repair import manual
    from upper.repair.settings import FixSettings
    from upper.skill.find import find_skill

    location, options, limits = find_skill(skill), replace(trial.options(), unconfined=unconfined), budget.limits()
    piped = patch == Path("-")
    if detach and piped:
        raise UpperError("--detach cannot read the patch from standard input; name a file")
    if detach:
        return run_detached([location.root], options.state_dir, as_json)
    diff, settings = (
        sys.stdin.read() if piped else patch,
        FixSettings(unproven=unproven, problem=problem, basis=basis, **vars(guards)),
    )
    return _show(lambda: manual.try_patch(location, options, limits, settings, copy=copy, diff=diff, why=why), as_json)


def approve(
    trial: TrialFlags,
    budget: BudgetFlags,
    skill: SkillPath = None,
    patch: Annotated[int | None, Option(metavar="N", help="Which patch. Default: the latest that waits.")] = None,
    more_runs: Annotated[
        int | None, Option(min=1, metavar="N", help="Instead, compare old and new in up to N more rounds.")
    ] = None,
    unconfined: Unconfined = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Send on a patch that needs approval, or commit an inconclusive one as unproven if it harms no case."""
    from upper.repair import manual
    from upper.skill.find import find_skill

    location, options, limits = find_skill(skill), replace(trial.options(), unconfined=unconfined), budget.limits()
    if detach:
        return run_detached([location.root], options.state_dir, as_json)
    return _show(lambda: manual.approve(location, options, limits, number=patch, more_runs=more_runs), as_json)


def _show(operation: "Callable[[], TryOutcome]", as_json: bool) -> int:
    from upper.report.terminal import showing
    from upper.report.text import plain

    with showing(as_json) as console:
        outcome = operation()
        for line in _closing_lines(outcome):
            console.print(plain(line), soft_wrap=True)
    if as_json:
        print_json(outcome.model_dump(mode="json"))
    return OK if outcome.verdict == "accepted" and not outcome.blockers else FAILED


def _closing_lines(outcome: "TryOutcome") -> list[str]:
    if outcome.reason == "out_of_budget":
        return [outcome.detail]
    lines = [blocker.detail for blocker in outcome.blockers] + ([outcome.next_step] if outcome.next_step else [])
    if outcome.verdict == "accepted" and outcome.after:
        others = outcome.after.total - outcome.after.passed - len(outcome.failing)
        unrun = f" Not run there yet: {others}." if others else ""
        lines.insert(0, f"{outcome.after.passed} of {outcome.after.total} cases pass on {outcome.branch}.{unrun}")
    return lines
