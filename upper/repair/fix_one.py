"""One skill's `fix`, from its earlier results to its outcome."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from upper.evaluate.budget import OutOfBudget
from upper.models.protocol import Model, ModelError
from upper.repair import generated_cases
from upper.repair.blockers import environment_blocker, tried
from upper.repair.commands import fix_again
from upper.repair.dependents import check_dependents
from upper.repair.git.publish import adopt_pushed_branch, publish
from upper.repair.journal import Closed, Settled
from upper.repair.limits import announce, warn_if_too_tight
from upper.repair.loop import Loop
from upper.repair.shrink import shrink, shrink_notes
from upper.repair.summary import all_pass, read_summary, save_summary, write_iteration, write_outcome
from upper.repair.work import Work
from upper.results.repair import Blocker, Cause, RepairStatus, SkillOutcome
from upper.system.errors import UpperError
from upper.system.stop import Stopped


class SkillFix:
    def __init__(self, work: Work, model: Callable[[], Model], parallelism: int) -> None:
        self.work, self.repair, self.model, self.parallelism = work, work.repair, model, parallelism
        self.loop = Loop(work, model)
        self.blockers: list[Blocker] = []
        self.notes: list[str] = []

    def run(self) -> SkillOutcome:
        work, repair = self.work, self.repair
        work.start_from_earlier_results()
        self._forget_outdated_trials()
        announce(work)
        commit = repair.tip_commit
        status = self._until_done()
        if repair.tip_commit != commit:
            write_iteration(work)
        blockers = [] if status == "passed" else [*self.loop.blockers, *self.blockers]
        outcome = write_outcome(work, status, blockers, self.notes)
        if status == "passed" and not repair.branch:
            repair.journal.append(Closed(how="nothing_to_repair"))
        if work.settings.publishes and status != "interrupted":
            outcome = publish(work, outcome)
            save_summary(repair, outcome)
        if repair.has_commits and _is_final(outcome):
            repair.journal.append(Settled(files=repair.tip_files.digest))
        return outcome

    def _until_done(self) -> RepairStatus:
        try:
            with self.work.budget.timed():
                self._repair()
                if self.work.settings.shrink:
                    self._shrink()
                if self.repair.has_commits:
                    harmed, notes = check_dependents(self.work)
                    self.blockers += harmed
                    self.notes += notes
                    self._leave_tests_behind()
        except (KeyboardInterrupt, Stopped):
            return "interrupted"
        except OutOfBudget as error:
            again = f"Run `{fix_again(self.work)}` again {error.advice}; no trial is repeated."
            self._block_the_rest("unknown", f"Stopped, since {error}.", again)
            return "out_of_budget"
        except ModelError as error:
            if error.fault in ("auth", "bad_request"):
                raise
            again = f"Run `{fix_again(self.work)}` again when it answers, or name another with --fixer."
            self._block_the_rest("unknown", f"The fixer failed: {error}", again)
            return "blocked"
        if all_pass(self.work) and not self.blockers:
            return "passed"
        if not (self.loop.blockers or self.blockers):
            self._block_the_rest("environment", "Every case was skipped.", "Name an engine that can run them.")
        return "blocked"

    def _repair(self) -> None:
        work, repair = self.work, self.repair
        self._confirm_earlier_passes()
        if work.evidence.find_failures(repair.tip.plan):
            write_iteration(work)
        standings = work.evidence.standings(repair.tip.plan)
        settings = work.settings
        if settings.shrink or settings.cover or any(s.failure or s.error for s in standings):
            warn_if_too_tight(work, self.parallelism)
            if settings.publishes:
                adopt_pushed_branch(work)
        self.loop.resume()
        covering = settings.cover and not all(standing.error for standing in standings)
        if covering:
            generated_cases.add_covering_cases(work, self.model())
        self.loop.run()
        if covering and (dropped := generated_cases.drop_unsound_cases(work)):
            self.notes.append(
                f"Dropped generated cases that no patch made pass: {', '.join(dropped)}. Read their rules."
            )

    def _confirm_earlier_passes(self) -> None:
        """The model or the application may have changed since the last verdict."""
        verdicts = self.repair.journal.all(Settled)
        if verdicts and verdicts[-1].files == self.repair.tip_files.digest:
            trials = self.work.evidence.run_again(self.repair.tip.plan, len(verdicts))
            if errors := [trial for trial in trials if trial.status == "ERROR" and not trial.measured]:
                self.blockers.append(environment_blocker(self.repair, errors, errors[0].error))

    def _shrink(self) -> None:
        if any(standing.error for standing in self.work.evidence.standings(self.repair.tip.plan)):
            return
        shrink(self.work, self.model(), self.loop.count_attempt)
        self.loop.run()
        with self._optional("list the removed rules that no case covers"):
            self.notes += shrink_notes(self.work, self.model())

    def _leave_tests_behind(self) -> None:
        with self._optional("write and run a sibling case"):
            for case in generated_cases.cases_needing_a_sibling(self.work):
                if not generated_cases.add_sibling(self.work, self.model(), case):
                    self.notes.append(
                        f"The model wrote no sound sibling of {case.id}, so only that case tests its patch."
                    )
            generated_cases.measure_siblings_on_the_old_skill(self.work)

    @contextmanager
    def _optional(self, what: str) -> Iterator[None]:
        """For work whose failure takes nothing from the repair."""
        try:
            with self.work.budget.timed():
                yield
        except (OutOfBudget, UpperError) as error:
            self.notes.append(f"Could not {what}: {error}")

    def _block_the_rest(self, cause: Cause, detail: str, next_step: str) -> None:
        explained = {case for blocker in self.loop.blockers for case in blocker.cases}
        standings = self.work.evidence.standings(self.repair.tip.plan)
        failing = [s for s in standings if s.failure or s.error] or [s for s in standings if not s.passed]
        cases = list(dict.fromkeys(s.request.case.id for s in failing if s.request.case.id not in explained))
        refused = tried([attempt for attempt in self.repair.journal.attempts if not attempt.commit])
        self.blockers.append(Blocker(cause=cause, cases=cases, detail=detail, next_step=next_step, tried=refused))

    def _forget_outdated_trials(self) -> None:
        """Faults that the user was told to mend outside the skill, and passes that prove no patch."""
        if (last := read_summary(self.repair)) is None:
            return
        outside = {case for b in last.blockers if b.cause in ("environment", "app") for case in b.cases}
        only_a_check = last.status == "passed" and not self.repair.has_commits
        for standing in self.work.evidence.standings(self.repair.tip.plan):
            if standing.request.case.id in outside or (only_a_check and standing.passed):
                self.work.evidence.forget(standing.request)
        if outside or only_a_check:
            # After a kill, the next command must not forget this one's trials too.
            save_summary(self.repair, last.model_copy(update={"status": "interrupted", "blockers": []}))


def _is_final(outcome: SkillOutcome) -> bool:
    """Not a run that was cut short, or that only its pull request held up."""
    handed_over = outcome.status == "blocked" and outcome.pushed and any(blocker.cases for blocker in outcome.blockers)
    return outcome.status == "passed" or handed_over
