"""The record of a repair, which its JSON output and every report are drawn from."""

from typing import Literal

from pydantic import BaseModel

from upper.results.finding import Finding
from upper.results.proof import Judged, NetGain
from upper.results.trial import Trial

Cause = Literal["instructions", "script", "trigger", "packaging", "eval", "flaky", "environment", "app", "unknown"]
Verdict = Literal["accepted", "rejected", "inconclusive", "needs_approval"]
GuardReason = Literal[
    "empty", "out_of_scope", "invalid_skill", "secret", "leak", "too_large", "mixed_change", "weakens_eval", "conflict"
]
GateReason = Literal[
    "gain", "net_gain", "judged_better", "eval_change", "no_harm", "no_gain", "regression", "environment"
]
Purpose = Literal["repair", "shrink", "sibling", "cover", "drop", "reproduce", "improve"]
RepairStatus = Literal["passed", "blocked", "out_of_budget", "interrupted"]


class Spent(BaseModel):
    runs: int = 0
    tokens: int = 0
    cost_usd: float | None = 0.0
    """None when any price was unknown."""
    seconds: float = 0.0


class Tally(BaseModel):
    passed: int = 0
    total: int = 0


class Diagnosis(BaseModel):
    cause: Cause
    cases: list[str]
    evidence: str
    files: list[str] = []


class Blocker(BaseModel):
    cause: Cause
    cases: list[str]
    detail: str
    next_step: str
    tried: list[str] = []
    diff: str = ""
    """The patch that waits for approval, if there is one."""


class Attempt(BaseModel):
    """One patch and what became of it."""

    number: int
    purpose: Purpose = "repair"
    summary: str
    cause: Cause = "unknown"
    evidence: str = ""
    diff: str = ""
    verdict: Verdict
    reason: GuardReason | GateReason
    detail: str = ""
    cases: list[str] = []
    """The ids behind the verdict; for a regression, those harmed."""
    commit: str | None = None
    runs: int = 0
    cost_usd: float | None = 0.0
    flags: list[str] = []
    """What a reviewer must know: approved, unproven, an argument dropped."""
    results: dict[str, Tally] = {}
    """Trials passed with this patch, by case."""
    kept_back: list[str] = []
    """Failing cases that the fixer had never seen when it wrote the patch."""
    undone: bool = False
    judged: Judged | None = None
    net_gain: NetGain | None = None


class CaseOutcome(BaseModel):
    """Trials passed on the first and on the last version. With several engines the id is `case@engine`."""

    id: str
    before: Tally = Tally()
    after: Tally = Tally()
    state: Literal["passed", "fixed", "failed", "flaky", "error", "skipped", "not_run"]
    held_out: bool = False
    """It failed at first, or the old skill fails it, and the fixer never saw it."""
    added: bool = False


class CheckCount(BaseModel):
    """How often one check of a case passed on the last version."""

    case: str
    check: str
    passed: int
    total: int


class PassRate(BaseModel):
    """The share of all checks that pass in an average run of the suite. None where no case has run."""

    before: float | None = None
    after: float | None = None


class Estimate(BaseModel):
    """What a repair with one accepted patch is likely to take."""

    runs: int
    runs_if_healthy: int
    cost_usd: float | None = None
    """Of the trials and their judges. None where no earlier trial has a price."""
    minutes: float | None = None
    earlier_trials: int = 0
    """How many trials the cost and the time are drawn from."""


class SkillOutcome(BaseModel):
    skill: str
    path: str = ""
    status: RepairStatus
    branch: str | None = None
    commit: str | None = None
    """The tip of the branch that this outcome is about."""
    repository: str | None = None
    private_repository: bool = False
    before: Tally = Tally()
    after: Tally = Tally()
    target: float = 1.0
    pass_rate: PassRate = PassRate()
    noise: list[CheckCount] = []
    """Checks that failed on the last version, and were not shown to be under the target."""
    could_have_missed: str = ""
    """What so few runs cannot rule out."""
    waits: int = 0
    """The batches of runs that this command ran, one after the other."""
    blockers: list[Blocker] = []
    report: str | None = None
    findings: list[Finding] = []
    cases: list[CaseOutcome] = []
    attempts: list[Attempt] = []
    notes: list[str] = []
    hint: str = ""
    """Where else to look, for a skill whose evals passed at once."""
    next_commands: list[str] = []
    spent: Spent = Spent()
    """By all the commands of this repair."""
    fixer: str | None = None
    engines: list[str] = []
    pushed: bool = False
    pull_request: str | None = None


class FixOutcome(BaseModel):
    status: RepairStatus
    spent: Spent
    skills: list[SkillOutcome]


class SkillEstimate(Estimate):
    skill: str
    path: str


class DryRun(BaseModel):
    status: Literal["dry_run"] = "dry_run"
    spent: Spent = Spent()
    skills: list[SkillEstimate]


class RepairTrials(BaseModel):
    """The trials behind a SkillOutcome, for the report that shows each check and transcript."""

    before: list[Trial] = []
    by_attempt: dict[int, list[Trial]] = {}
    after: list[Trial] = []
