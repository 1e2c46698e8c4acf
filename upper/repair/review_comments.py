"""Hand the author's review comments to a repair as complaints, and keep track of those that it has dealt with."""

from upper.findings.complaint import Complaint
from upper.improve.review.comments import Comment, open_comments
from upper.improve.review.feedback import FeedbackStore
from upper.repair.findings import finding_for
from upper.repair.run import RepairRun
from upper.skill.snapshot import File, Snapshot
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
