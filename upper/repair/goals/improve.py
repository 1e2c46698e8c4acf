"""Make a skill whose evals pass give better outputs."""

from upper.documents.showing import show_files
from upper.repair.blockers import block_if_no_cases, tried
from upper.repair.claims import JudgedBetter
from upper.repair.commands import command
from upper.repair.fixers.protocol import NoPatch
from upper.repair.goals.own_task import ask_fixer
from upper.repair.journal import Shown
from upper.repair.judged_proof import judge_of
from upper.repair.loop import Answer
from upper.repair.review import Submission
from upper.repair.run import RepairRun
from upper.results.repair import Attempt, Blocker
from upper.system.errors import UpperError
from upper.system.events import activity
from upper.system.prompts import render
from upper.system.secrets import redact

_TRIES = 3
_MOST_EXAMPLES = 4
_ROOM_FOR_FILES = 6000


class ImproveSkill:
    """Ends with the first patch for the wish that is judged better."""

    def __init__(self, wish: str | None) -> None:
        self._claim = JudgedBetter(wish=redact(wish or "").strip())
        self._tries = 0
        self._finding: NoPatch | None = None
        self._ended = False

    def next_task(self, run: RepairRun) -> JudgedBetter | None:
        if block_if_no_cases(run, "--improve"):
            return None
        if self._ended or all(case.error or case.skipped for case in run.cases()):
            return None
        for attempt in self._attempts(run):
            if attempt.commit and not attempt.undone:
                if not self._tries:
                    run.notes.append(f"Patch {attempt.number} meets this wish. Apply it, or give another --wish.")
                return None
        return self._claim

    def propose(self, run: RepairRun, task: JudgedBetter) -> Answer:
        if run.model.small:
            raise UpperError(f"{run.model.name} is too small for --improve; name a capable model with --fixer")
        judge_of(run)
        refused = [attempt for attempt in self._attempts(run) if not attempt.commit or attempt.undone]
        waiting = [attempt for attempt, _ in run.repair.journal.waiting if attempt in refused]
        if self._tries >= _TRIES or self._finding or waiting:
            self._give_up(run, refused, waiting)
            return None
        run.count_attempt()
        self._tries += 1
        with activity("Looking for what could be better"):
            text = render("improve/task", wish=task.wish, examples=_examples(run))
            answer = ask_fixer(run, text, [_with_true_detail(attempt) for attempt in refused])
        if isinstance(answer, NoPatch):
            self._finding = answer
            return None
        return Submission(**vars(answer), author="fixer", claim=task, purpose="improve")

    def _attempts(self, run: RepairRun) -> list[Attempt]:
        journal = run.repair.journal
        patches = journal.patches
        attempts = []
        for attempt in journal.attempts:
            claim = patches[attempt.number].claim if attempt.number in patches else None
            if isinstance(claim, JudgedBetter) and claim.wish == self._claim.wish:
                attempts.append(attempt)
        return attempts

    def _give_up(self, run: RepairRun, refused: list[Attempt], waiting: list[Attempt]) -> None:
        self._ended = True
        blocker = Blocker(cause="unknown", cases=[], detail="No patch was judged better.", next_step="")
        blocker.tried = tried(refused)
        blocker.next_step = f"Give a sharper --wish, or vote and comment with `{command(run.repair, 'review')}`."
        if waiting:
            blocker.detail = f"Patch {waiting[-1].number} waits: {waiting[-1].detail}"
            blocker.diff = waiting[-1].diff
            blocker.next_step = f"`{command(run.repair, 'approve')}` sends it on."
        elif self._finding:
            blocker.detail = f"The fixer wrote no patch: {self._finding.evidence}"
            blocker.next_step = self._finding.next_step or blocker.next_step
        run.block(blocker, whole_repair=True)


def _with_true_detail(attempt: Attempt) -> Attempt:
    if attempt.undone:
        return attempt.model_copy(update={"reason": "no_gain", "detail": "The author had it taken out again."})
    return attempt


def _examples(run: RepairRun) -> list[dict[str, str]]:
    """Return a few of the suite's requests with their outputs. Those that the fixer has seen before come first."""
    journal = run.repair.journal
    seen = journal.seen
    cases = [case for case in run.cases() if case.known and case.request.case.should_trigger is None]
    cases = sorted(cases, key=lambda case: case.case_id not in seen)[:_MOST_EXAMPLES]
    journal.append(Shown(cases=[case.case_id for case in cases]))
    examples = []
    for case in cases:
        trial, request = case.known[-1], "\n\n".join(case.request.case.inputs)
        files = show_files(trial.produced_files, _ROOM_FOR_FILES, request, pictures=False).text
        checks = "\n".join(check.text for check in trial.checks if check.passed)
        examples.append({"request": request, "reply": trial.response, "files": files, "checks": checks})
    return examples
