"""Decide whether a new eval case shows a fault, by running it on the skill as it is."""

from upper.findings.reproduction import SearchedSkill, Unsound
from upper.results.trial import Trial
from upper.skill.snapshot import Snapshot
from upper.system.errors import UpperError
from upper.system.prompts import quote
from upper.system.text import clip

RUNS = 3
FAILURES_NEEDED = 2
_FAULTS_OF_A_CASE = ("setup", "judge", "capture", "denied", "turn_limit")


class CaseDidNotRun(UpperError):
    """Too many of a case's runs ended in an error to say whether the fault shows."""

    def __init__(self, trials: list[Trial]) -> None:
        first = trials[0]
        super().__init__(f"The case could not run: {clip(first.error or first.stderr or 'it gave no result', 1000)}")
        self.trials = trials

    @property
    def may_lie_in_the_case(self) -> bool:
        """Whether a case that is written otherwise might run."""
        return all(trial.fault in _FAULTS_OF_A_CASE for trial in self.trials)


def show_case_failure(skill: SearchedSkill, files: Snapshot, case_id: str) -> str:
    """Return how the case failed. Raises Unsound unless it fails twice, since once may be chance.

    Raises CaseDidNotRun if errors leave that open.
    """
    trials = skill.run_case(files, case_id, RUNS)
    if _calls_for_more_runs(trials):
        trials = skill.run_case(files, case_id, 2 * RUNS)
    measured = [trial for trial in trials if trial.measured]
    errors = [trial for trial in trials if trial.status == "ERROR" and not trial.measured]
    failures = _failures(trials)
    if errors and len(failures) < FAILURES_NEEDED and (failures or len(measured) < RUNS):
        raise CaseDidNotRun(errors)
    if not measured:
        reason = trials[0].error if trials else ""
        raise Unsound(f"The case could not run: {clip(reason or 'it was skipped', 1000)}")
    if len(failures) < FAILURES_NEEDED:
        passed = next((trial for trial in measured if trial.passed), measured[0])
        reply = quote(clip(passed.response, 3000), "reply")
        raise Unsound(f"The case failed in {len(failures)} of {len(measured)} runs, so it shows no fault.\n{reply}")
    return f"It failed in {len(failures)} of {len(measured)} runs.\n{_describe(failures[0])}"


def _calls_for_more_runs(trials: list[Trial]) -> bool:
    """One failure does, and so does an error among passes."""
    failures = len(_failures(trials))
    measured = sum(trial.measured for trial in trials)
    return failures == 1 or (failures == 0 and 0 < measured < len(trials))


def _failures(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.measured and not trial.passed]


def _describe(trial: Trial) -> str:
    lines = []
    if trial.skill_loaded is False:
        lines.append("The agent did not load the skill.")
    if trial.error:
        lines.append(f"Error: {clip(trial.error, 500)}")
    for check in trial.failed_checks:
        lines.append(f"FAILED: {check.text}: {clip(check.evidence, 500)}")
    lines.append(f"The reply:\n{clip(trial.response, 3000)}")
    return "\n".join(lines)
