"""The blockers of what passes on the last version and is not proven."""

from upper.repair.commands import command
from upper.repair.finding_comparison import stored_comparison
from upper.repair.findings import as_it_stands, found_in
from upper.repair.journal import Found
from upper.repair.run import RepairRun
from upper.repair.unsearched import unsearched_patches
from upper.results.repair import Blocker


def unproven_blockers(run: RepairRun) -> list[Blocker]:
    """Return the search for harm that is still owed, or else each finding whose case passes without proof."""
    repair = run.repair
    if unsearched_patches(repair.journal):
        detail = "The audit's patches have not been searched for harm."
        return [Blocker(cause="unknown", cases=[], detail=detail, next_step=f"`{command(repair, 'fix')}` does that.")]
    return [_blocker_of(run, item) for item in found_in(repair.journal) if as_it_stands(run, item).passes_now]


def _blocker_of(run: RepairRun, item: Found) -> Blocker:
    case = str(item.finding.case)
    detail = f"{case} passes now, but it is not proven that a change to the skill mended it."
    step = f"`{command(run.repair, 'fix')}` compares it with the version that failed."
    comparison = stored_comparison(run, item)
    if comparison:
        detail += f" {comparison.detail}"
        step = f"If you are content with that, `{command(run.repair, 'apply')}` keeps the repair and its test."
    return Blocker(cause="unknown", cases=[case], detail=detail, next_step=step)
