"""The patches of an audit share one search for harm. Until it is done, they are not proven."""

from upper.repair.claims import PassesTests
from upper.repair.journal import Cleared, Journal, Patch


def unsearched_patches(journal: Journal) -> list[Patch]:
    """Return the patches on the branch that have passed their own test, and still wait for the search for harm."""
    patches = journal.patches
    cleared = {number for record in journal.all(Cleared) for number in record.patches}
    waiting = []
    for attempt in journal.attempts:
        if attempt.commit and not attempt.undone and attempt.number in patches and attempt.number not in cleared:
            claim = patches[attempt.number].claim
            if isinstance(claim, PassesTests) and claim.shares_harm_search:
                waiting.append(patches[attempt.number])
    return waiting
