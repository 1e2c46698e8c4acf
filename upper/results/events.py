"""What runs and repairs announce as they go."""

from dataclasses import dataclass

from upper.results.finding import Finding
from upper.results.repair import Attempt, Blocker, Cause, Purpose
from upper.results.run import Run
from upper.results.trial import Trial
from upper.system.events import Event


@dataclass(frozen=True)
class BatchStarted(Event):
    """Trials that are about to run together: a whole suite, or one round of the gate."""

    batch: int
    skill: str
    label: str
    total: int
    sides: tuple[str, ...] = ()
    """Where two versions are compared, `old` or `new` for each trial."""


@dataclass(frozen=True)
class TrialStarted(Event):
    batch: int
    index: int
    case_id: str
    title: str
    configuration: str


@dataclass(frozen=True)
class TrialFinished(Event):
    batch: int
    index: int
    trial: Trial


@dataclass(frozen=True)
class BatchFinished(Event):
    batch: int


@dataclass(frozen=True)
class RunPlanned(Event):
    skill: str
    engine: str
    trials: int
    iterations: int


@dataclass(frozen=True)
class IterationStarted(Event):
    iteration: int


@dataclass(frozen=True)
class IterationFinished(Event):
    run: Run


@dataclass(frozen=True)
class FaultsFound(Event):
    skill: str
    findings: list[Finding]


@dataclass(frozen=True)
class FixerStep(Event):
    """What the fixer is doing, such as `read scripts/total.py`."""

    skill: str
    text: str


@dataclass(frozen=True)
class PatchProposed(Event):
    skill: str
    number: int
    cause: Cause
    summary: str
    evidence: str
    diff: str
    purpose: Purpose = "repair"


@dataclass(frozen=True)
class PatchDecided(Event):
    skill: str
    attempt: Attempt


@dataclass(frozen=True)
class Blocked(Event):
    skill: str
    blocker: Blocker
