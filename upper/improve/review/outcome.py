"""Sum up a review: the author's verdict, and where it differs from the judge's."""

from pydantic import BaseModel

from upper.improve.pairs import Winner
from upper.improve.review.feedback import Feedback
from upper.improve.review.sheet import Sheet
from upper.system.text import plural


class Votes(BaseModel):
    new: int = 0
    tie: int = 0
    old: int = 0


class Remark(BaseModel):
    case: str
    request: str
    comment: str


class Disagreement(BaseModel):
    case: str
    request: str
    author: Winner
    judge: Winner
    reason: str


class ReviewOutcome(BaseModel):
    page: str | None = None
    """The address or the file."""
    requests: int = 0
    votes: Votes = Votes()
    comments: list[Remark] = []
    """Those that no repair has dealt with."""
    disagreements: list[Disagreement] = []

    @property
    def lines(self) -> list[str]:
        votes = self.votes
        lines = [f"Votes: {votes.new} for the new version, {votes.old} for the old, {plural(votes.tie, 'tie')}."]
        for found in self.disagreements:
            lines.append(f"On {found.case} you said {found.author} and the judge {found.judge}. {found.reason}")
        if self.comments:
            lines.append(f"{plural(len(self.comments), 'comment')} will go to the next `upper fix`.")
        return lines


def sum_up(sheet: Sheet | None, feedback: Feedback, comments: list[Remark], page: str | None) -> ReviewOutcome:
    outcome = ReviewOutcome(page=page, comments=comments)
    given = feedback.votes
    votes = []
    for pair in sheet.pairs if sheet else []:
        outcome.requests += 1
        vote = given.get(pair.id)
        votes.append(vote)
        if vote and pair.judgement and vote != pair.judgement.winner:
            judge, reason = pair.judgement.winner, pair.judgement.reason
            found = Disagreement(case=pair.case_id, request=pair.request, author=vote, judge=judge, reason=reason)
            outcome.disagreements.append(found)
    outcome.votes = Votes(new=votes.count("new"), tie=votes.count("tie"), old=votes.count("old"))
    return outcome
