"""One skill's `fix`, from its earlier results to its outcome."""

from contextlib import suppress
from typing import Any

from upper.evaluate.budget import OutOfBudget
from upper.improve.sampling import LEAST_CASES, MOST_IN_A_PROOF
from upper.models.protocol import ModelError
from upper.repair.blockers import tried
from upper.repair.commands import fix_again
from upper.repair.dependents import check_dependents
from upper.repair.estimate import announce, warn_if_too_tight
from upper.repair.find_and_mend import find_and_mend, settle_findings
from upper.repair.git.publish import adopt_pushed_branch, publish
from upper.repair.goals.author_votes import FollowVotes, ReportVotesAgainstRepair
from upper.repair.goals.cover import CoverRules, DropUnsoundCases
from upper.repair.goals.improve import ImproveSkill
from upper.repair.goals.mend import MendFailures
from upper.repair.goals.net_gain import GainOverall
from upper.repair.goals.resume import ResumePatches
from upper.repair.goals.share_harm_search import ShareHarmSearch
from upper.repair.goals.shrink import ShrinkSkill
from upper.repair.goals.siblings import AddSiblingCases
from upper.repair.journal import Began, Closed, Settled
from upper.repair.loop import Goal, repair
from upper.repair.measuring import find_failures
from upper.repair.reopening import reopen_after_deleted_branches
from upper.repair.review_comments import as_complaint, close_comments, comments_to_work_on
from upper.repair.run import RepairRun
from upper.repair.summary import read_summary, save_summary, write_iteration, write_outcome
from upper.repair.unsearched import unsearched_patches
from upper.repair.verdict import is_wholly_blocked, standing_blockers, target_is_met
from upper.results.repair import Blocker, Cause, RepairStatus, SkillOutcome
from upper.system.errors import UpperError
from upper.system.stop import Stopped


def fix_skill(run: RepairRun, parallelism: int) -> SkillOutcome:
    """Repair one skill until it meets the target, is blocked, or the budget ends."""
    reopen_after_deleted_branches(run.repair.location, run.repair.options)
    run.take_in_earlier_results()
    run.begin_fix(_last_blockers(run))
    announce(run, parallelism)
    first_commit = run.repair.tip_commit
    status = work_to_a_verdict(run, parallelism)
    if run.repair.tip_commit != first_commit:
        write_iteration(run)
    outcome = write_outcome(run, status)
    if status == "passed" and not run.repair.branch:
        run.repair.journal.append(Closed(how="nothing_to_repair"))
    if run.settings.publishes and status != "interrupted":
        outcome = publish(run, outcome)
        save_summary(run.repair, outcome)
    if run.repair.branch and _is_final(outcome):
        run.hand_over_verdict()
    return outcome


def goals_of(run: RepairRun) -> list[Goal[Any]]:
    """Return what the settings ask for, in order."""
    mend: Goal[Any] = MendFailures()
    if _works_on_samples(run):
        mend = GainOverall()
    goals: list[Goal[Any]] = [ResumePatches()]
    if run.settings.cover:
        goals += [CoverRules(), mend, DropUnsoundCases()]
    goals.append(mend)
    if unsearched_patches(run.repair.journal):
        # The search was blocked, and a patch for the cases that failed may have cleared its way.
        goals += [ShareHarmSearch(), mend]
    if run.settings.shrink:
        goals += [ShrinkSkill(), mend]
    if run.settings.improve:
        goals += [ImproveSkill(run.settings.wish), mend]
    return [*goals, ReportVotesAgainstRepair()]


def _works_on_samples(run: RepairRun) -> bool:
    return run.settings.accept == "net" and len(run.repair.tip.cases) >= LEAST_CASES


def work_to_a_verdict(run: RepairRun, parallelism: int) -> RepairStatus:
    """Run the loop over each kind of work, and return how the repair stands."""
    try:
        with run.budget.timed():
            repair(run, [FollowVotes()])
            comments = comments_to_work_on(run)
            if not find_and_mend(run, [as_complaint(comment) for comment in comments]):
                return "blocked"
            _first_runs(run, parallelism)
            repair(run, goals_of(run))
            if run.repair.has_commits:
                for blocker in check_dependents(run):
                    run.block(blocker, whole_repair=True)
        _add_siblings(run)
        with run.budget.timed():
            settle_findings(run)
        close_comments(run, comments)
    except (KeyboardInterrupt, Stopped):
        return "interrupted"
    except OutOfBudget as error:
        step = f"Run `{fix_again(run)}` again {error.advice}; no trial is repeated."
        _block_the_rest(run, "unknown", f"Stopped, since {error}.", step)
        return "out_of_budget"
    except ModelError as error:
        if error.fault in ("auth", "bad_request"):
            raise
        step = f"Run `{fix_again(run)}` again when it answers, or name another with --fixer."
        if error.fault in ("too_long", "bad_reply"):
            step = "Name a more capable model with --fixer."
        _block_the_rest(run, "unknown", f"The fixer failed: {error}", step)
        return "blocked"
    if standing_blockers(run):
        return "blocked"
    if target_is_met(run):
        return "passed"
    _block_the_rest(run, "environment", "Every case was skipped.", "Name an engine that can run them.")
    return "blocked"


def _first_runs(run: RepairRun, parallelism: int) -> None:
    """Find out what fails now."""
    if run.settings.accept == "net" and not _works_on_samples(run):
        run.notes.append(f"A net gain cannot be shown on fewer than {LEAST_CASES} cases, so no patch may break one.")
    _confirm_the_last_verdict(run)
    if not _works_on_samples(run) and find_failures(run.history, run.repair.tip.plan):
        write_iteration(run)
    will_patch = run.settings.shrink or run.settings.cover or run.settings.improve or _works_on_samples(run)
    if will_patch or any(case.in_doubt or case.error for case in run.cases()):
        warn_if_too_tight(run, parallelism)
        if run.settings.publishes:
            adopt_pushed_branch(run)


def _confirm_the_last_verdict(run: RepairRun) -> None:
    """Run the passing cases once more, since the model or the application may have changed."""
    verdicts = run.repair.journal.all(Settled)
    if verdicts and verdicts[-1].files == run.repair.tip_files.digest:
        # Named by the verdict, so that a restart finds them.
        wanted = [(case.request, f"again-{len(verdicts)}") for case in run.cases() if case.meets_target]
        run.history.draw(wanted[:MOST_IN_A_PROOF] if _works_on_samples(run) else wanted, "Running the suite again")


def _add_siblings(run: RepairRun) -> None:
    """Add the sibling cases. A failure here takes nothing from the repair."""
    if is_wholly_blocked(run):
        return
    try:
        with run.budget.timed():
            repair(run, [AddSiblingCases()])
    except (OutOfBudget, UpperError) as error:
        run.notes.append(f"Could not run a sibling case: {error}")


def _last_blockers(run: RepairRun) -> list[Blocker]:
    journal = run.repair.journal
    if journal.first_format == 1 and not journal.all(Began):
        # Format 1 kept them only in the report.
        with suppress(UpperError):
            summary = read_summary(run.repair)
            return summary.blockers if summary else []
    return [record.blocker for record in journal.stuck]


def _block_the_rest(run: RepairRun, cause: Cause, detail: str, next_step: str) -> None:
    explained = run.blocked_cases
    cases = [case for case in run.cases() if case.case_id not in explained]
    failing = [case for case in cases if case.in_doubt or case.error]
    unfinished = failing or [case for case in cases if not case.meets_target]
    refused = [attempt for attempt in run.repair.journal.attempts if not attempt.commit]
    ids = list(dict.fromkeys(case.case_id for case in unfinished))
    blocker = Blocker(cause=cause, cases=ids, detail=detail, next_step=next_step, tried=tried(refused))
    run.block(blocker, whole_repair=True)


def _is_final(outcome: SkillOutcome) -> bool:
    """Not a run that was cut short, or that only its pull request held up."""
    handed_over = outcome.status == "blocked" and outcome.pushed and any(blocker.cases for blocker in outcome.blockers)
    return outcome.status == "passed" or handed_over
