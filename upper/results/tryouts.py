"""Hand the trials of newly written cases from `add-evals` to the `fix` that follows it."""

import time
from pathlib import Path

from upper.results.store import TrialStore
from upper.results.trial import Trial

_FOLDER = "tryouts"
_FRESH_NANOSECONDS = 3600 * 10**9


def keep_tryout(state: Path, trial: Trial) -> None:
    """Keep a new case's first trial in the skill's state folder."""
    if trial.measured and trial.configuration == "with_skill":
        TrialStore(state / _FOLDER).put(trial.fingerprint, "first", trial)


def take_tryouts(state: Path, fingerprint: str) -> list[Trial]:
    """Return the trials of the last hour with this fingerprint. Each is handed over once."""
    store = TrialStore(state / _FOLDER)
    trials = store.trials(fingerprint).values()
    if trials:
        store.forget(fingerprint)
    return [trial for trial in trials if time.time_ns() - trial.started_at < _FRESH_NANOSECONDS]
