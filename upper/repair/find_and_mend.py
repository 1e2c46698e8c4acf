"""The part of a `fix` that starts from a complaint, a conversation or an audit, and not from a failing case."""

from collections.abc import Sequence

from upper.findings.complaint import Complaint
from upper.repair.commands import command
from upper.repair.findings import compare_cases_that_pass_now, findings_of, found_in, meets_target, retest_findings
from upper.repair.git.publish import adopt_pushed_branch
from upper.repair.goals.find import FindFaults, unreproduced_blocker
from upper.repair.goals.mend_findings import MendFindings
from upper.repair.goals.resume import ResumePatches
from upper.repair.goals.share_harm_search import ShareHarmSearch
from upper.repair.loop import repair
from upper.repair.removed_findings import drop_removed_findings
from upper.repair.run import RepairRun
from upper.repair.unsearched import unsearched_patches
from upper.results.finding import Finding
from upper.results.repair import Blocker


def find_and_mend(run: RepairRun, complaints: Sequence[Complaint] = ()) -> bool:
    """Return False if the repair ends here, since all that was asked for is a complaint that does not reproduce."""
    search = run.settings.search
    if search.is_wanted and run.settings.publishes:
        adopt_pushed_branch(run)
    drop_removed_findings(run)
    repair(run, [FindFaults(complaints)])
    if unreproduced_blocker(run) and not search.audit:
        settle_findings(run)
        return False
    if found_in(run.repair.journal) or unsearched_patches(run.repair.journal):
        mend, search_for_harm = MendFindings(), ShareHarmSearch()
        # A patch that is taken back leaves its finding to be mended again.
        repair(run, [ResumePatches(), mend, search_for_harm, mend, search_for_harm])
    return True


def settle_findings(run: RepairRun) -> None:
    """Test the findings on the last version, and give a blocker to each that is left without a repair or a reason."""
    retest_findings(run)
    unreproduced = unreproduced_blocker(run)
    if unreproduced:
        run.block(unreproduced, whole_repair=True)
        return
    compare_cases_that_pass_now(run)
    for finding in findings_of(run):
        name = str(finding.case or finding.test)
        if finding.still_fails and name not in run.blocked_cases:
            detail = f"No patch is shown to mend: {finding.summary}"
            run.block(Blocker(cause="unknown", cases=[name], detail=detail, next_step=_next_step(run, finding)))


def _next_step(run: RepairRun, finding: Finding) -> str:
    if meets_target(run, finding):
        return f"It fails too seldom to miss the target. `{command(run.repair, 'fix', '--target', '1')}` works on it."
    return f"`{command(run.repair, 'fix')}` tries again."
