"""What a review page shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from upper.improve.pairs import Pair
from upper.results.read import recent_runs
from upper.results.run import Run
from upper.results.state import read_stored
from upper.results.trial import Trial
from upper.suite.model import Case
from upper.system.errors import UpperError
from upper.system.files import write_atomic

MAX_PAIRS = 200
_RUNS_SEARCHED = 10


class Sheet(BaseModel):
    format_version: int = 1
    skill: str
    pairs: list[Pair]
    old_label: str
    new_label: str
    diff: str = ""

    def save(self, path: Path) -> None:
        write_atomic(path, self.model_dump_json())

    @classmethod
    def read(cls, path: Path) -> "Sheet":
        read_stored(path)  # Refuses a newer format.
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise UpperError("this file is damaged; delete it", path) from error


def sheet_of_runs(state: Path) -> Sheet | None:
    """Show the latest result against its baseline, else against the last result that differs from it, else alone."""
    runs = recent_runs(state, _RUNS_SEARCHED)
    if not runs:
        return None
    latest = runs[0]
    old, old_label, new_label = latest.trials_of("without_skill"), "without the skill", "with the skill"
    if not old:
        new_label = _label(latest)
        for run in runs[1:]:
            if _differs(run, latest):
                old, old_label = run.primary, _label(run)
                break
    return Sheet(skill=latest.skill_name, pairs=pairs_of(old, latest.primary), old_label=old_label, new_label=new_label)


def pairs_of(old: Sequence[Trial], new: Sequence[Trial], cases: Mapping[str, Case] | None = None) -> list[Pair]:
    """Pair the first outputs of each case. Where there are too many, those that changed come first."""
    earlier, later = _first_outputs(old), _first_outputs(new)
    pairs = {}
    for case, trial in later.items():
        pair = Pair.of(earlier.get(case), trial, (cases or {}).get(case))
        pairs[pair.id] = pair
    changed_first = sorted(pairs.values(), key=lambda pair: bool(pair.old and pair.old.content == pair.new.content))
    return changed_first[:MAX_PAIRS]


def _first_outputs(trials: Sequence[Trial]) -> dict[str, Trial]:
    """Later runs of a case do not replace the output that the author has voted on."""
    first: dict[str, Trial] = {}
    for trial in trials:
        if trial.response or trial.produced_files:
            first.setdefault(trial.case_id, trial)
    return first


def _differs(run: Run, latest: Run) -> bool:
    """Whether a case of both was run on another version or model. Another tool's result does not say, and counts."""
    fingerprints = {trial.case_id: trial.fingerprint for trial in latest.primary}
    for trial in run.primary:
        if trial.case_id in fingerprints and (
            not trial.fingerprint or trial.fingerprint != fingerprints[trial.case_id]
        ):
            return True
    return False


def _label(run: Run) -> str:
    return f"iteration {run.iteration} ({run.model})" if run.model else f"iteration {run.iteration}"
