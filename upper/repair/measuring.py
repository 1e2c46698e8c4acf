"""Choose the next runs that tell what a version still gets wrong, and no more."""

from collections.abc import Sequence

from upper.repair.history import CaseHistory, History
from upper.repair.version import Plan

RUNS_TO_CALL_FLAKY = 5
_MANY_FAILED_CHECKS = 4
_LARGE_SHARE = 0.1


def find_failures(history: History, plan: Plan) -> bool:
    """Run as little as tells which cases fail now. Returns whether that was the whole suite."""
    cases = history.of(plan)
    some_fail = any(case.in_doubt or (case.foreign and not case.foreign.passed) for case in cases)
    unknown = []
    for case in cases:
        passed_earlier = bool(case.earlier) or bool(case.foreign and case.foreign.passed)
        if not (case.own or case.in_doubt or (some_fail and passed_earlier)):
            unknown.append(case)
    whole_suite = len(unknown) == len(cases)
    history.run_until(unknown, 1, "Running the suite" if whole_suite else "Running the cases that may fail")
    return whole_suite


def shows_a_fault(cases: Sequence[CaseHistory]) -> bool:
    """Whether the failures so far are more than noise would explain, so that a fixer should see them."""
    if any(case.under_target for case in cases):
        return True
    failing = [case for case in cases if case.never_passed]
    mostly_failing = [case for case in failing if 2 * len(case.never_passed) >= _check_count(case)]
    if len(mostly_failing) > 1:
        return True
    failed = sum(len(case.never_passed) for case in failing)
    checks = sum(_check_count(case) for case in cases if case.known)
    return failed >= _MANY_FAILED_CHECKS and failed >= _LARGE_SHARE * checks


def follow_up(history: History, cases: Sequence[CaseHistory]) -> bool:
    """Run one batch towards telling noise from faults. Returns False once there is nothing to run."""
    doubtful = [
        case for case in cases if case.runs_to_follow_up and not case.no_score and not _keeps_being_skipped(case)
    ]
    if doubtful and all(len(case.known) == 1 for case in cases if case.failure):
        # One run is enough to show a steady fault, and then the rest of the follow-up is not needed.
        worst = max(doubtful, key=lambda case: len(case.never_passed))
        history.run_more([(worst, 1)], "Checking that the failure repeats")
        return True
    wanted = [(case, case.runs_to_follow_up) for case in doubtful]
    wanted += [(case, 1) for case in cases if not case.own and not case.in_doubt]
    label = "Following up the failures" if doubtful else "Running the remaining cases"
    return bool(history.run_more(wanted, label))


def settle(history: History, plan: Plan) -> None:
    """Run these cases until each has been put down to noise or shown to be under the target."""
    history.run_until([case for case in history.of(plan) if len(case.known) == 1], 2, "Checking that it repeats")
    while follow_up(history, history.of(plan)):
        pass


def _check_count(case: CaseHistory) -> int:
    return max(1, len(case.known[0].checks))


def _keeps_being_skipped(case: CaseHistory) -> bool:
    return bool(case.own) and case.own[-1].status == "SKIP"
