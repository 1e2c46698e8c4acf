"""Let the author's votes on the review page overrule the judge."""

from upper.improve.better import LAST_LEVEL, Score
from upper.improve.pairs import Winner
from upper.improve.review.feedback import FeedbackStore
from upper.improve.review.sheet import Sheet
from upper.repair.author_review import repair_diff, sheet_file
from upper.repair.commands import command
from upper.repair.journal import Patch
from upper.repair.lifecycle import revert_patch
from upper.repair.loop import Answer
from upper.repair.run import RepairRun
from upper.results.repair import Attempt, Blocker
from upper.system.errors import UpperError


class FollowVotes:
    """Judges a refused patch again if the votes favour it, and takes an accepted one out if they go against it."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def next_task(self, run: RepairRun) -> Attempt | None:
        for attempt in reversed(run.repair.journal.attempts):
            if attempt.judged and not attempt.undone and attempt.number not in self._seen:
                return attempt
        return None

    def propose(self, run: RepairRun, task: Attempt) -> Answer:
        self._seen.add(task.number)
        repair = run.repair
        votes = FeedbackStore(repair.state).read().votes
        if not votes or not sheet_file(repair, task.number).is_file():
            return None
        sheet = Sheet.read(sheet_file(repair, task.number))
        together = Score.of([pair.winner(votes) for pair in sheet.pairs])
        own = _own_score(sheet, votes)
        if task.commit and own.losses > own.wins and together.p > LAST_LEVEL:
            _take_out(run, task, own)
        elif task.reason == "no_gain":
            return _patch_to_judge_again(run, task, together)
        return None


class ReportVotesAgainstRepair:
    """Holds a repair back while the author prefers the outputs from before it."""

    def __init__(self) -> None:
        self._looked = False

    def next_task(self, run: RepairRun) -> Score | None:
        repair = run.repair
        if self._looked or not repair.has_commits or not sheet_file(repair).is_file():
            return None
        self._looked = True
        sheet = Sheet.read(sheet_file(repair))
        own = _own_score(sheet, FeedbackStore(repair.state).read().votes)
        if own.losses > own.wins and sheet.diff == repair_diff(repair):
            return own
        return None

    def propose(self, run: RepairRun, task: Score) -> Answer:
        review, discard = command(run.repair, "review"), command(run.repair, "discard")
        detail = f"You preferred the outputs from before this repair, by {task.losses} to {task.wins}."
        step = f"Say what is wrong with `{review}` and run the fix again, or drop the repair with `{discard}`."
        run.block(Blocker(cause="unknown", cases=[], detail=detail, next_step=step), whole_repair=True)
        return None


def _own_score(sheet: Sheet, votes: dict[str, Winner]) -> Score:
    return Score.of([votes.get(pair.id) for pair in sheet.pairs])


def _take_out(run: RepairRun, attempt: Attempt, own: Score) -> None:
    verdict = f"You preferred the outputs without patch {attempt.number}, by {own.losses} to {own.wins}"
    try:
        revert_patch(run.repair, attempt)
    except UpperError as error:
        step = f"Edit it out in a draft, or drop the repair with `{command(run.repair, 'discard')}`."
        run.block(
            Blocker(cause="unknown", cases=[], detail=f"{verdict}, but {error}.", next_step=step), whole_repair=True
        )
    else:
        run.notes.append(f"{verdict}, so it is undone.")


def _patch_to_judge_again(run: RepairRun, attempt: Attempt, together: Score) -> Patch | None:
    assert attempt.judged
    patch = run.repair.journal.patches[attempt.number]
    lead = together.wins - together.losses
    has_risen = lead > max(attempt.judged.wins - attempt.judged.losses, 0)
    if has_risen and patch.base == run.repair.tip_files.digest:
        return patch
    return None
