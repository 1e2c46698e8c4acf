"""Raise a large suite's pass rate step by step: learn from a sample, and prove on cases that were not shown."""

from upper.improve.sampling import MOST_IN_A_PROOF, Split
from upper.repair.blockers import environment_blocker, tried
from upper.repair.claims import GainsOverall
from upper.repair.commands import command
from upper.repair.fixers.protocol import NoPatch, Proposal
from upper.repair.history import CaseHistory
from upper.repair.journal import Shown
from upper.repair.loop import Answer
from upper.repair.net_proof import describe
from upper.repair.refining import refine
from upper.repair.review import Submission
from upper.repair.run import RepairRun
from upper.results.repair import Attempt, Blocker

_MISSES_IN_A_ROW = 2

Sample = list[CaseHistory]
"""One step's cases, each run on the last version."""


class GainOverall:
    def __init__(self) -> None:
        self._step: int | None = None
        self._misses = 0
        self._last_tip = ""
        self._finding: NoPatch | None = None
        self._ended = False

    def next_task(self, run: RepairRun) -> Sample | Blocker | None:
        if self._last_tip != run.repair.tip_files.digest:
            self._last_tip = run.repair.tip_files.digest
            self._misses = 0
            self._ended = False
        if self._ended:
            return None
        if self._misses < _MISSES_IN_A_ROW and not self._finding:
            sample = self._next_sample_with_failures(run)
            if sample:
                return sample
        self._ended = True
        return self._what_is_left(run)

    def propose(self, run: RepairRun, task: Sample | Blocker) -> Answer:
        if isinstance(task, Blocker):
            return task
        run.count_attempt()
        self._misses += 1
        journal = run.repair.journal
        shown = list(dict.fromkeys(case.case_id for case in task))
        journal.append(Shown(cases=shown))
        split = Split(run.repair.tip.cases)
        refused = [_without_case_names(attempt) for attempt in _own_attempts(run) if not attempt.commit]
        best = refine(run, task, refused, proof_runs=2 * len(split.proof(journal.seen)))
        if isinstance(best, NoPatch) and best.next_step:
            self._finding = best
        if not isinstance(best, Proposal):
            return None
        proof = split.proof(journal.seen)
        return Submission(**vars(best), author="fixer", claim=GainsOverall(cases=proof), about=shown, kept_back=proof)

    def _next_sample_with_failures(self, run: RepairRun) -> Sample | None:
        split = Split(run.repair.tip.cases)
        if self._step is None:
            # A repair that is run again goes on with the samples that it has not had.
            self._step = len(_own_attempts(run))
        for _ in range(split.steps_in_a_round):
            ids = split.sample(self._step)
            self._step += 1
            run.history.run_until([case for case in _histories(run, ids) if not case.known], 1, "Running a sample")
            scored = [case for case in _histories(run, ids) if case.known]
            if not scored:
                break  # The engine gives no scores, and more samples would only repeat its error.
            if not all(case.known[-1].passed for case in scored):
                return scored
        return None

    def _what_is_left(self, run: RepairRun) -> Blocker | None:
        """Return a blocker for the cases that still fail. Too many to run for the report's sake stay unrun."""
        unrun = [case for case in run.cases() if not case.own]
        if len(unrun) <= MOST_IN_A_PROOF or not any(case.in_doubt for case in run.cases()):
            run.history.run_until(unrun, 1, "Running the remaining cases")
        left = [case for case in run.cases() if not case.meets_target and not case.skipped]
        errors = [case.error for case in left if case.error]
        if errors and not any(case.failure for case in left):
            return environment_blocker(run.repair, errors)
        if not left:
            return None
        step = f"`{command(run.repair, 'fix')}`, without --accept net, works on single cases."
        blocker = Blocker(cause="unknown", cases=[], detail="No further patch showed a net gain.", next_step=step)
        blocker.cases = list(dict.fromkeys(case.case_id for case in left))
        blocker.tried = tried([attempt for attempt in _own_attempts(run) if not attempt.commit])
        if self._finding:
            blocker.cause = self._finding.cause
            blocker.detail = self._finding.evidence
            blocker.next_step = self._finding.next_step
        return blocker


def _histories(run: RepairRun, ids: list[str]) -> list[CaseHistory]:
    return run.history.of({key: request for key, request in run.repair.tip.plan.items() if request.case.id in ids})


def _own_attempts(run: RepairRun) -> list[Attempt]:
    journal = run.repair.journal
    numbers = {number for number, patch in journal.patches.items() if isinstance(patch.claim, GainsOverall)}
    return [attempt for attempt in journal.attempts if attempt.number in numbers]


def _without_case_names(attempt: Attempt) -> Attempt:
    """The fixer learns how a proof went, and nothing about its cases."""
    if attempt.net_gain and attempt.reason != "leak":
        return attempt.model_copy(update={"detail": f"On the cases kept from you: {describe(attempt.net_gain)}."})
    return attempt
