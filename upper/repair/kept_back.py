"""Choose the failing cases that a fixer is not shown, so that they can test its patch."""

from collections.abc import Sequence, Set

from upper.repair.causes import Failure, Group

MOST_SHOWN = 6


def choose_shown(groups: Sequence[Group], seen: Set[str]) -> tuple[list[Failure], list[str]]:
    """Return the failures to show, and the ids kept back: about a third, and never one that was shown before.

    Each kind of failure is shown before a second of any kind, and cases with many failed checks come first.
    """
    order: dict[str, tuple[bool, bool, int]] = {}
    for group in groups:
        failures = sorted(group.failures, key=lambda failure: failure.trial.case_id not in seen)
        for place, failure in enumerate(failures):
            case = failure.trial.case_id
            order.setdefault(case, (case not in seen, group.alike and place > 0, -len(failure.trial.failed_checks)))
    ids = sorted(order, key=order.__getitem__)
    how_many = min(MOST_SHOWN, max(1, round(len(ids) * 2 / 3), len(seen & order.keys())))
    shown = [failure for group in groups for failure in group.failures if failure.trial.case_id in ids[:how_many]]
    return shown, [case for case in ids[how_many:] if case not in seen]
