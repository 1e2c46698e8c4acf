"""Decide whether a new eval case shows a fault, by running it on the skill as it is."""

from upper.findings.reproduction import SearchedSkill, Unsound
from upper.results.trial import Trial
from upper.skill.snapshot import Snapshot
from upper.system.prompts import quote
from upper.system.text import clip

RUNS = 3
FAILURES_NEEDED = 2


def show_case_failure(skill: SearchedSkill, files: Snapshot, case_id: str) -> str:
    """Return how the case failed. Raises Unsound unless it fails twice, since once may be chance."""
    trials = skill.run_case(files, case_id, RUNS)
    if len(_failures(trials)) == 1:
        trials = skill.run_case(files, case_id, 2 * RUNS)
    measured = [trial for trial in trials if trial.measured]
    failures = _failures(trials)
    if not measured:
        reason = trials[0].error if trials else "it was skipped"
        raise Unsound(f"The case could not run: {clip(reason, 1000)}")
    if len(failures) < FAILURES_NEEDED:
        passed = next((trial for trial in measured if trial.passed), measured[0])
        reply = quote(clip(passed.response, 3000), "reply")
        raise Unsound(f"The case failed in {len(failures)} of {len(measured)} runs, so it shows no fault.\n{reply}")
    return f"It failed in {len(failures)} of {len(measured)} runs.\n{_describe(failures[0])}"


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
