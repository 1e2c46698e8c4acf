"""The part of a `fix` that starts from a complaint, a conversation or an audit, and not from a failing case."""

from collections.abc import Sequence

from upper.findings.complaint import Complaint
from upper.repair.commands import command
from upper.repair.findings import comparison_for, findings_of, found_in, open_findings, retest_findings
from upper.repair.git.publish import adopt_pushed_branch
from upper.repair.goals.find import FindFaults, unreproduced_blocker
from upper.repair.goals.mend_findings import MendFindings
from upper.repair.goals.resume import ResumePatches
from upper.repair.goals.share_harm_search import ShareHarmSearch
from upper.repair.loop import repair
from upper.repair.run import RepairRun
from upper.results.repair import Blocker


def find_and_mend(run: RepairRun, complaints: Sequence[Complaint] = ()) -> bool:
    """Return False if the repair ends here, since all that was asked for is a complaint that does not reproduce."""
    search = run.settings.search
    if search.is_wanted and run.settings.publishes:
        adopt_pushed_branch(run)
    repair(run, [FindFaults(complaints)])
    if unreproduced_blocker(run) and not search.audit:
        settle_findings(run)
        return False
    if found_in(run.repair.journal):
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
    _compare_cases_that_pass_now(run)
    for finding in findings_of(run):
        name = str(finding.case or finding.test)
        if finding.state == "reproduced" and name not in run.blocked_cases:
            detail = f"No patch is shown to mend: {finding.summary}"
            step = (
                f"`{command(run.repair, 'fix')}` tries again. For a fault that shows only now and then, add --target 1."
            )
            run.block(Blocker(cause="unknown", cases=[name], detail=detail, next_step=step))


def _compare_cases_that_pass_now(run: RepairRun) -> None:
    """A finding's case may be mended by a patch that was proven on other cases, or by the user's own edit."""
    passing = {case.case_id for case in run.cases() if case.meets_target}
    unproven = passing.intersection(open_findings(run))
    for item in found_in(run.repair.journal):
        if item.finding.case in unproven:
            before, now = comparison_for(run, item)
            run.history.draw([*before, *now], "Old against new", ["old"] * len(before) + ["new"] * len(now))
