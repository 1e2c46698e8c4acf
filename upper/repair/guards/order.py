"""Every guard, in the order in which their refusals take precedence."""

from collections.abc import Iterator

from upper.repair.guards.arguments import dropped_arguments
from upper.repair.guards.change import Change, GuardSettings, Refusal, Review
from upper.repair.guards.evals import mixed_refusal, own_case_flags, weakening_refusal
from upper.repair.guards.frontmatter import setting_flags, setting_refusal
from upper.repair.guards.frozen import frozen_refusal
from upper.repair.guards.leak import leak_refusal
from upper.repair.guards.scope import scope_refusal
from upper.repair.guards.secret import secret_refusal
from upper.repair.guards.size import size_refusal
from upper.repair.guards.validity import validity_refusal


def review(change: Change, settings: GuardSettings) -> Review:
    """A refusal that approval can lift is given only when no other applies."""
    liftable = []
    for refusal in filter(None, _refusals(change, settings)):
        if not refusal.needs_approval:
            return Review("skill" if change.skill_paths or not change.paths else "evals", refusal, [])
        liftable.append(refusal)
    flags = [*dropped_arguments(change), *setting_flags(change), *own_case_flags(change, settings)]
    # One approval lifts them all, so the user has to see them all.
    flags += [refusal.detail for refusal in liftable[1:]]
    return Review("skill" if change.skill_paths else "evals", next(iter(liftable), None), flags)


def _refusals(change: Change, settings: GuardSettings) -> Iterator[Refusal | None]:
    if not change.paths:
        yield Refusal("empty", "The patch changes nothing. Edit the file that causes the failure.")
    yield scope_refusal(change)
    # Before the guards that quote the patch's lines.
    yield secret_refusal(change.old, change.new)
    yield validity_refusal(change)
    yield frozen_refusal(change, settings)
    yield mixed_refusal(change)
    yield leak_refusal(change, settings.user_words, settings.frozen_paths)
    yield setting_refusal(change)
    yield size_refusal(change, settings)
    yield weakening_refusal(change, settings)
