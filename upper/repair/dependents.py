"""Skills beside the repaired one that depend on it must not be harmed."""

from dataclasses import replace

from upper.evaluate.dependencies import dependents, with_dependency
from upper.evaluate.subject import load_subject
from upper.repair.gate import prove_no_harm
from upper.repair.run import RepairRun
from upper.repair.version import plan_of
from upper.results.repair import Blocker
from upper.system.errors import UpperError


def check_dependents(run: RepairRun) -> list[Blocker]:
    """Return a blocker for each dependent skill that is harmed, and leave a note for each of the others."""
    repair = run.repair
    new = repair.tip.subject
    # The repair may have begun with a suite that did not load.
    old = repair.start.subject if repair.start.suite else replace(new, files=repair.user.working(repair.start.files))
    if old.installed == new.installed:
        return []
    blockers = []
    for home in dependents(repair.home):
        try:
            subject = load_subject(home)
            sides = {"old": old, "new": new}
            plans = {side: plan_of(with_dependency(subject, it), repair.options) for side, it in sides.items()}
        except UpperError as error:
            run.notes.append(f"{home.name} depends on this skill, and was not tested: {error}")
            continue
        sample = run.history.sampler(plans, "dependent", f"Running {home.name}, which depends on it")
        result = prove_no_harm(sample, list(plans["new"]))
        if result.verdict == "accepted":
            run.notes.append(f"{home.name} depends on this skill, and its suite is unharmed.")
            continue
        blockers.append(
            Blocker(
                cause="environment" if result.reason == "environment" else "unknown",
                cases=[f"{home.name}/{case}" for case in result.cases],
                detail=f"{home.name} depends on this skill. With the repair: {result.detail}",
                next_step=f"Adapt {home.name} to the change before you apply it, or discard the repair.",
            )
        )
    return blockers
