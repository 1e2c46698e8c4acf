"""What one command has at hand while it works on a repair."""

from dataclasses import dataclass
from pathlib import Path

from upper.evaluate.budget import Budget
from upper.evaluate.pool import TrialPool
from upper.repair.earlier import earlier_trials
from upper.repair.evidence import Evidence
from upper.repair.git.branch import Repair


@dataclass(frozen=True, kw_only=True)
class FixSettings:
    result: Path | None = None
    allow_eval_edits: bool = False
    shrink: bool = False
    cover: bool = False
    unproven: bool = False
    """The user wants this very edit, so it needs no gain. The report flags it."""
    max_growth: int | None = None
    push: bool = False
    pull_request: bool = False
    remote: str = "origin"

    @property
    def publishes(self) -> bool:
        return self.push or self.pull_request


@dataclass(frozen=True)
class Work:
    repair: Repair
    evidence: Evidence
    budget: Budget
    settings: FixSettings

    @classmethod
    def on(cls, repair: Repair, pool: TrialPool, budget: Budget, settings: FixSettings) -> "Work":
        suite = repair.tip.suite
        at_once = repair.options.parallelism or (suite.parallelism if suite else None)
        return cls(repair, Evidence(repair.name, repair.trials, pool, budget, at_once), budget, settings)

    def start_from_earlier_results(self) -> None:
        tip = self.repair.tip
        newest_first = earlier_trials(tip.subject, tip.plan, self.repair.state, self.settings.result)
        for earlier in {found.key: found for found in reversed(newest_first)}.values():
            self.evidence.seed(tip.plan[earlier.key], earlier.trial, earlier.source)
