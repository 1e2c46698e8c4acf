"""Hand the author's review comments to a repair as complaints, and keep track of those that it has dealt with."""

from upper.findings.complaint import Complaint
from upper.improve.review.comments import Comment, open_comments
from upper.improve.review.feedback import FeedbackStore
from upper.repair.findings import finding_for
from upper.repair.git.branch import Repair
from upper.repair.journal import Searched
from upper.repair.run import RepairRun
from upper.skill.snapshot import File, Snapshot
from upper.system.errors import UpperError
from upper.system.events import Notice, emit, warn
from upper.system.text import plural


def comments_to_work_on(run: RepairRun) -> list[Comment]:
    comments = open_comments(run.repair.state)
    if comments and (run.repair.options.fixer is None or run.model.small):
        count = plural(len(comments), "review comment")
        run.notes.append(f"{count} could not be worked on. That needs a capable model; name one with --fixer.")
        return []
    return comments


def as_complaint(comment: Comment) -> Complaint:
    inputs = Snapshot({path: File(data) for path, data in comment.pair.inputs.items()})
    return Complaint(comment.with_context, comment.words, inputs, source="review")


def close_comments(run: RepairRun, comments: list[Comment]) -> None:
    """A comment whose fault is reproduced and not mended stays open for the next `fix`."""
    store = FeedbackStore(run.repair.state)
    for comment in comments:
        finding = finding_for(run, as_complaint(comment))
        if finding and finding.state != "reproduced":
            store.mark_handled(comment.pair.id, comment.words)


def reopen_comments(repair: Repair) -> None:
    """Reopen the comments that this repair closed, since their cases and patches are discarded with it."""
    looked_into = set()
    for record in repair.journal.all(Searched):
        if any(item.finding.source == "review" for item in record.found):
            looked_into.add(record.key)
    if not looked_into:
        return
    store = FeedbackStore(repair.state)
    try:
        handled = store.read().handled
    except UpperError as error:
        warn(f"No review comment was reopened: {error}")
        return
    reopened = 0
    for pair_id, words in handled.items():
        pair = store.pair(pair_id)
        if pair and as_complaint(Comment(pair, words)).key in looked_into:
            store.reopen(pair_id)
            reopened += 1
    if reopened:
        emit(Notice(f"Reopened {plural(reopened, 'review comment')} for the next `upper fix`."))
