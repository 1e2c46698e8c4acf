"""Judge each check by its pass rate, so that ordinary noise is told apart from a fault."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from upper.results.trial import Trial

DEFAULT_TARGET = 0.8
WHOLE_CASE = ""
"""The id under which a case's own verdict counts as a check."""
_LEVEL = 0.05
_FEWEST_RUNS_TO_GIVE_UP = 10
_MOST_RUNS = 100
_FAILURES_TO_GIVE_UP = 4


@dataclass(frozen=True)
class CheckRate:
    """How often one check of one case passed, against the rate that is asked of it."""

    id: str
    text: str
    passed: int
    total: int
    target: float

    @property
    def failed(self) -> int:
        return self.total - self.passed

    @property
    def under_target(self) -> bool:
        """Whether a check that met the target would fail this often in at most one suite in twenty."""
        return self.failed > 0 and _chance_of_failing(self.failed, self.total, self.target) <= _LEVEL

    @property
    def runs_to_follow_up(self) -> int:
        """How many more passes would bring it back to the target. 0 once there is nothing left to learn."""
        if self.under_target or self.target == 1:
            return 0
        most = max(_FEWEST_RUNS_TO_GIVE_UP, _runs_to_absorb(_FAILURES_TO_GIVE_UP, self.target))
        enough = min(_runs_to_absorb(self.failed, self.target), most, _MOST_RUNS)
        return max(enough - self.total, 0)


def check_rates(trials: Sequence[Trial], target: float) -> list[CheckRate]:
    """Return the rate of each check that ever made one of these trials fail.

    A failure in a trial that passed does not count, since the suite's own threshold allows it.
    """
    texts: dict[str, str] = {}
    for trial in trials:
        texts.update(failed_checks(trial))
    rates = []
    for check_id, text in texts.items():
        evaluated = [trial for trial in trials if _evaluated(trial, check_id)]
        failures = sum(check_id in failed_checks(trial) for trial in evaluated)
        rates.append(CheckRate(check_id, text, len(evaluated) - failures, len(evaluated), target))
    return rates


def failed_checks(trial: Trial) -> dict[str, str]:
    """Return the text of each check that made the trial fail, by its id."""
    if trial.passed:
        return {}
    failed = {check.id: check.text for check in trial.failed_checks}
    return failed or {WHOLE_CASE: "the case passes"}


def share_passed(trials: Sequence[Trial]) -> tuple[float, int]:
    """Return how many of a case's checks pass in an average trial, and how many it has."""
    passed = 0
    for trial in trials:
        if trial.checks:
            passed += sum(check.passed is True for check in trial.checks)
        else:
            passed += trial.passed
    checks = max(len(trial.checks) for trial in trials)
    return passed / len(trials), max(checks, 1)


def _evaluated(trial: Trial, check_id: str) -> bool:
    if trial.passed or check_id == WHOLE_CASE:
        return True
    return any(check.id == check_id and check.passed is not None for check in trial.checks)


def _runs_to_absorb(failures: int, target: float) -> int:
    # Rounded first, since 1 - 0.8 is a little under 0.2.
    return math.ceil(round(failures / (1 - target), 6))


@cache
def _chance_of_failing(at_least: int, runs: int, pass_rate: float) -> float:
    chance = 0.0
    for failures in range(at_least, runs + 1):
        chance += math.comb(runs, failures) * (1 - pass_rate) ** failures * pass_rate ** (runs - failures)
    return chance
