"""One pass over a suite on one engine: an `iteration-N` folder."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from upper.results.trial import Configuration, Trial

NOT_RUN = "not run: "
"""Starts the error of a case that the budget or Ctrl-C left unrun."""


class Run(BaseModel):
    skill_name: str
    engine: str = ""
    model: str = ""
    started: datetime | None = None
    ended: datetime | None = None
    trials: list[Trial]
    """In case order; a `without_skill` trial follows its `with_skill` one."""
    iteration: int = 1
    path: Path | None = None
    """The result.json, or the folder of gradings, that it was written to or read from."""

    @property
    def cut_short(self) -> bool:
        return any(trial.status == "SKIP" and trial.error.startswith(NOT_RUN) for trial in self.trials)

    def trials_of(self, configuration: Configuration) -> list[Trial]:
        return [trial for trial in self.trials if trial.configuration == configuration]

    @property
    def primary(self) -> list[Trial]:
        """The one trial per case that counts."""
        chosen: dict[str, Trial] = {}
        for trial in self.trials:
            if trial.case_id not in chosen or trial.configuration == "with_skill":
                chosen[trial.case_id] = trial
        return list(chosen.values())
