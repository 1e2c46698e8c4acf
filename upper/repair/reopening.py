"""Reopen the review comments whose cases and patches are lost with a repair."""

from collections.abc import Collection
from contextlib import suppress

from upper.evaluate.options import TrialOptions
from upper.improve.review.comments import Comment
from upper.improve.review.feedback import FeedbackStore
from upper.repair.git.branch import Repair
from upper.repair.git.opening import repairs_of
from upper.repair.journal import Closed, Found, Searched
from upper.repair.review_comments import as_complaint
from upper.results.state import state_dir
from upper.skill.find import SkillLocation
from upper.system.errors import UpperError
from upper.system.events import Notice, emit, warn
from upper.system.text import plural


def reopen_after_discard(repair: Repair) -> None:
    """Reopen every comment that this repair closed."""
    try:
        _reopen(repair, _looked_into(repair))
    except UpperError as error:
        warn(f"No review comment was reopened: {error}")


def reopen_after_deleted_branches(location: SkillLocation, options: TrialOptions) -> None:
    """Reopen the comments of each repair whose branch the user deleted without taking its work."""
    if not FeedbackStore(state_dir(location.root, options.state_dir)).file.is_file():
        return
    taken_over: set[str] = set()
    # An old repair that can no longer be read must not stop a new one.
    with suppress(UpperError):
        for repair in repairs_of(location, options):
            findings = {key: found for key, found in _looked_into(repair).items() if key not in taken_over}
            taken_over.update(findings)
            if not findings or repair.journal.all(Closed):
                continue
            repair.follow_rename()
            if repair.branch_was_deleted:
                lost = _lost(repair, findings)
                _reopen(repair, lost)
                # Only once, since the user may close a comment again by hand.
                repair.journal.append(Closed(how="discarded" if lost else "applied"))


def _looked_into(repair: Repair) -> dict[str, Found]:
    """Return what became of each comment, by the key of its complaint."""
    findings = {}
    for record in repair.journal.all(Searched):
        for found in record.found:
            if found.finding.source == "review":
                findings[record.key] = found
    return findings


def _lost(repair: Repair, findings: dict[str, Found]) -> set[str]:
    """Return the comments that no merge, squash or cherry-pick has brought into the user's files."""
    head = repair.repository.head()
    commits = [attempt.commit for attempt in repair.journal.attempts if attempt.commit]
    if head and commits and repair.repository.contains(head, commits[-1]):
        return set()
    tested = {key for key, found in findings.items() if found.finding.test}
    kept = {key for key in tested if _user_has_test(repair, findings[key])}
    # A comment that led to no test goes the way of the others.
    return tested - kept if kept else set(findings)


def _user_has_test(repair: Repair, found: Found) -> bool:
    case_id = found.finding.case
    if case_id is None or found.files is None:
        return found.finding.test in repair.user.stored
    # One file may hold many cases, and a case of the user's may have taken the id.
    written = repair.stored_version(found.files).cases.get(case_id)
    present = repair.version(repair.user.stored).cases.get(case_id)
    return bool(written and present and written.inputs == present.inputs)


def _reopen(repair: Repair, keys: Collection[str]) -> None:
    if not keys:
        return
    store = FeedbackStore(repair.state)
    reopened = 0
    for pair_id, words in store.read().handled.items():
        pair = store.pair(pair_id)
        if pair and as_complaint(Comment(pair, words)).key in keys:
            store.reopen(pair_id)
            reopened += 1
    if reopened:
        emit(Notice(f"Reopened {plural(reopened, 'review comment')} of an abandoned repair."))
