"""Choose the failing cases that a fixer is not shown, so that they can test its patch."""

from collections.abc import Set

from upper.repair.causes import Failure, Group

MOST_SHOWN = 4


def split_group(group: Group, seen: Set[str]) -> tuple[list[Failure], list[str]]:
    """The failures to show, and the ids kept back: about a third, and never one that was shown before."""
    ids = sorted(group.case_ids, key=lambda case: case not in seen)
    to_show = min(MOST_SHOWN, max(1, len(ids) * 2 // 3, sum(case in seen for case in ids)))
    shown = [failure for failure in group.failures if failure.trial.case_id in ids[:to_show]]
    return shown, [case for case in ids[to_show:] if case not in seen]
