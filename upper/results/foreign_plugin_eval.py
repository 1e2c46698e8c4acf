"""The `aggregate-result.json` of `claude plugin eval`."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from upper.models.usage import Usage
from upper.results.run import NOT_RUN, Run
from upper.results.trial import Assertion, Check, Configuration, Trial, check_id
from upper.suite.transcript import Entry
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.lenient import Lenient

AGGREGATE = "aggregate-result.json"
_ARMS: dict[str, Configuration] = {"with": "with_skill", "without": "without_skill"}


class _Shape(Lenient):
    model_config = ConfigDict(alias_generator=to_camel)


class _Grader(_Shape):
    name: str
    config: dict[str, Any] = Field(default_factory=dict)


class _Grade(_Shape):
    name: str
    passed: bool
    explanation: str = ""
    evidence: str = ""
    scored: bool = True


class _Attempt(_Shape):
    score: float
    turns: int = 0
    duration_seconds: float = 0
    cost_usd: float = 0
    judge_cost_usd: float = 0
    error: str = ""
    skipped_paid_graders: bool = False
    graders: list[_Grade] = Field(default_factory=list)


class _Case(_Shape):
    name: str
    prompt_markdown: str = ""
    graders: list[_Grader] = Field(default_factory=list)
    arms: dict[str, list[_Attempt] | None]


class _Plugin(_Shape):
    name: str = ""


class _Suite(_Shape):
    threshold: float = 1
    plugins: list[_Plugin] = Field(default_factory=list)


class _Aggregate(_Shape):
    schema_version: int
    started_at: datetime | None = None
    duration_seconds: float = 0
    partial: bool = False
    suite: _Suite = Field(default_factory=_Suite)
    cases: list[_Case]


def is_aggregate(keys: set[str]) -> bool:
    return {"schemaVersion", "cases"} <= keys


def newest_aggregate(folder: Path) -> Path | None:
    """Look in one run's folder, in the folder of all runs, and in the suite's."""
    for pattern in (AGGREGATE, f"*/{AGGREGATE}", f"results/*/{AGGREGATE}"):
        # The folders are named by their time.
        newest = max(folder.glob(pattern), default=None)
        if newest:
            return newest
    return None


def read_aggregate(data: Any, path: Path) -> Run:
    if data["schemaVersion"] != 1:
        raise UpperError(f"upper reads schemaVersion 1 of `claude plugin eval`, not {data['schemaVersion']}", path)
    result = _Aggregate.model_validate(data)
    if result.partial:
        warn(f"{path} is from a run that stopped early, so it may lack cases.")
    trials = []
    for case in result.cases:
        for arm, configuration in _ARMS.items():
            attempts = case.arms.get(arm)
            if attempts:
                trials.append(_trial(case, attempts, configuration, result.suite.threshold))
    run = Run(skill_name="", engine="claude_code", started=result.started_at, trials=trials, path=path)
    if result.suite.plugins:
        run.skill_name = result.suite.plugins[0].name
    if result.started_at:
        run.ended = result.started_at + timedelta(seconds=result.duration_seconds)
    return run


def _trial(case: _Case, attempts: list[_Attempt], configuration: Configuration, threshold: float) -> Trial:
    """The mean score decides, as it did there. The worst run is the one that is shown."""
    graded = [attempt for attempt in attempts if not attempt.skipped_paid_graders]
    worst = min(graded or attempts, key=lambda attempt: attempt.score)
    trial = Trial(case_id=case.name, status="FAIL", engine="claude_code", configuration=configuration)
    trial.prompt, trial.response = case.prompt_markdown, _reply(case, worst)
    trial.turns, trial.duration_ms = worst.turns, int(worst.duration_seconds * 1000)
    trial.usage = Usage(cost_usd=worst.cost_usd - worst.judge_cost_usd)
    trial.judge_usage = Usage(cost_usd=worst.judge_cost_usd)
    trial.error, trial.began_work = worst.error, bool(worst.graders)
    trial.transcript = [Entry(role="user", content=trial.prompt)]
    if trial.response:
        trial.transcript.append(Entry(role="assistant", content=trial.response))
    for grade in worst.graders:
        evidence = grade.explanation
        trial.checks.append(Check(id=check_id(grade.name), text=grade.name, passed=grade.passed, evidence=evidence))
        if grade.scored:
            trial.assertions.append(Assertion(text=grade.name, passed=grade.passed, evidence=evidence))
    if not graded:
        trial.status, trial.error, trial.checks = "SKIP", f"{NOT_RUN}the cost limit kept its judges from running", []
    elif sum(attempt.score for attempt in graded) / len(graded) >= threshold:
        trial.status = "PASS"
    elif worst.error and all(grade.passed for grade in worst.graders):
        trial.status, trial.fault = "ERROR", "crash"
    return trial


def _reply(case: _Case, attempt: _Attempt) -> str:
    """The file has the reply only where a judge was shown it."""
    of_reply = {grader.name for grader in case.graders if grader.config.get("focus") == "last_message"}
    return next((grade.evidence for grade in attempt.graders if grade.name in of_reply), "")
