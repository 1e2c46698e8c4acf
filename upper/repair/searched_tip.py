"""The branch's last version, as a search for faults sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from upper.evaluate.options import TrialOptions
from upper.evaluate.subject import Subject
from upper.repair.guards import secret_refusal
from upper.repair.run import RepairRun
from upper.results.trial import Trial
from upper.skill.diff import OutOfScope
from upper.skill.snapshot import Snapshot


@dataclass(frozen=True)
class SearchedTip:
    run: RepairRun

    @property
    def files(self) -> Snapshot:
        return self.run.repair.tip_files

    @property
    def options(self) -> TrialOptions:
        return self.run.repair.options

    @property
    def hidden(self) -> Sequence[Path]:
        return self.run.hidden_folders

    def load(self, files: Snapshot) -> Subject:
        return self.run.repair.version(files).subject

    def objection(self, files: Snapshot) -> str | None:
        repair = self.run.repair
        secret = secret_refusal(self.files, files)
        if secret:
            return secret.detail
        ignored = set(files).difference(repair.without_ignored(files))
        if ignored:
            return f"Git ignores {', '.join(sorted(ignored))}. Choose another name, or build it as the test runs."
        try:
            repair.user.require_storable(self.files, files)
        except OutOfScope as error:
            return error.message
        return None

    def run_case(self, files: Snapshot, case_id: str, runs: int) -> list[Trial]:
        """The trials join the repair's history, so they are not paid for again once the case is committed."""
        history = self.run.history
        version = self.run.repair.version(files)
        plan = version.plan_for([version.cases[case_id]])
        history.run_until(history.of(plan), runs, "Running the new case on the skill as it is")
        return [trial for case in history.of(plan) for trial in case.own]
