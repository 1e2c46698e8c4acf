"""A reproduction of the fault under repair stays as it was committed, whoever approves."""

from upper.repair.guards.case_changes import HARMLESS_FIELDS, differing_fields
from upper.repair.guards.change import Change, GuardSettings, Refusal
from upper.repair.guards.script_tests import altered_tests, is_test_hook


def frozen_refusal(change: Change, settings: GuardSettings) -> Refusal | None:
    cases = _changed_cases(change, settings)
    changed = [*_changed_files(change, settings), *(f"case {case}" for case in cases)]
    if not changed:
        return None
    detail = (
        f"The patch changes {', '.join(changed)}, on which the reproduction of the fault depends. No patch of this "
        "repair may do that. Mend the skill so that the reproduction passes as it is."
    )
    return Refusal("weakens_eval", detail, cases)


def _changed_files(change: Change, settings: GuardSettings) -> list[str]:
    """A frozen test file may still gain further tests, as the next fault's reproduction."""
    if not settings.frozen_paths:
        return []
    altered = altered_tests(change)
    changed = []
    for path in change.paths:
        only_grows = path in change.test_paths and path not in altered
        is_frozen = path in settings.frozen_paths and path in change.old
        if (is_frozen and not only_grows) or (path in altered and is_test_hook(path)):
            changed.append(path)
    return changed


def _changed_cases(change: Change, settings: GuardSettings) -> list[str]:
    old, new = change.old_suite, change.new_suite
    if old is None:
        return []
    frozen = [case for case in old.cases if case.id in settings.frozen_cases]
    if new is None or old.settings != new.settings:
        return [case.id for case in frozen]
    after = {case.id: case for case in new.cases}
    changed = []
    for case in frozen:
        if case.id not in after or set(differing_fields(case, after[case.id])) - HARMLESS_FIELDS:
            changed.append(case.id)
    return changed
