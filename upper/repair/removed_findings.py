"""Drop the findings whose test the user has removed. No patch can remove one."""

from collections.abc import Collection

from upper.repair.findings import found_in
from upper.repair.journal import Decided, Found, Journal, Searched
from upper.repair.run import RepairRun


def drop_removed_findings(run: RepairRun) -> None:
    """Record each search again without the findings whose test is gone from the last version."""
    journal, tip = run.repair.journal, run.repair.tip
    if tip.plan_error:
        return  # A case that does not load is not removed.
    removed = [item for item in found_in(journal) if _was_removed(journal, item, tip.files, tip.cases)]
    for record in journal.searches:
        kept = [item for item in record.found if item not in removed]
        if kept != record.found:
            journal.append(record.model_copy(update={"found": kept}))
    for item in removed:
        name = item.finding.case or item.finding.test
        run.notes.append(f"You removed {name}, so this finding is dropped: {item.finding.summary}")


def has_a_test(journal: Journal, paths: Collection[str]) -> bool:
    """Tell whether a skill that has these paths and no suite is left with a finding to test."""
    return any(item.finding.test and not _was_removed(journal, item, paths, ()) for item in found_in(journal))


def _was_removed(journal: Journal, item: Found, paths: Collection[str], cases: Collection[str]) -> bool:
    """Tell whether a finding's test was in the skill, and is not among these paths or cases."""
    finding = item.finding
    if not finding.test:
        return False
    is_there = finding.case in cases if finding.case else finding.test in paths
    return not is_there and _has_been_in_the_skill(journal, item)


def _has_been_in_the_skill(journal: Journal, item: Found) -> bool:
    search = next(record for record in journal.all(Searched) if item in record.found)
    if search.key == f"test-{item.finding.test}":
        return True
    # An earlier commit of that name held another finding's test.
    later = [record.attempt for record in journal.after(search) if isinstance(record, Decided)]
    name = item.finding.case or item.finding.test
    return any(attempt.commit and name in attempt.cases for attempt in later)
