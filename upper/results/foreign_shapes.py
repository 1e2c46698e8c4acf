"""The JSON that other tools write, read leniently."""

from datetime import datetime
from typing import Any

from pydantic import AliasChoices, ConfigDict, Field

from upper.results.trial import Assertion, Status
from upper.system.lenient import Lenient


class _Open(Lenient):
    model_config = ConfigDict(extra="allow")


class Expectation(_Open):
    text: str = Field("", validation_alias=AliasChoices("text", "name", "description", "assertion"))
    passed: bool = False
    skipped: bool = False
    evidence: str | list[str] = ""

    def assertion(self) -> Assertion:
        evidence = self.evidence if isinstance(self.evidence, str) else " ".join(self.evidence)
        return Assertion(text=self.text, passed=self.passed, skipped=self.skipped, evidence=evidence)


class Grading(_Open):
    status: Status | None = None
    items: list[Expectation] = Field(
        [], validation_alias=AliasChoices("assertion_results", "expectations", "assertions")
    )


class Row(_Open):
    case_id: str
    status: Status
    title: str = ""
    configuration: str = "with_skill"
    duration_ms: float = 0
    turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    judge_input_tokens: int = 0
    judge_output_tokens: int = 0
    prompt: str = ""
    response: str = ""
    error: str = ""
    grading: Grading | None = None


class Result(_Open):
    skill_name: str = ""
    engine_name: str = ""
    model_name: str = ""
    start_time: datetime | None = None
    end_time: datetime | None = None
    case_results: list[Row] = Field(default_factory=list)


class Metadata(_Open):
    eval_id: str = ""
    eval_name: str = ""
    prompt: str = ""


class Timing(_Open):
    total_tokens: int = 0
    duration_ms: float = 0


class BenchmarkRun(Metadata, Grading):
    configuration: str = "with_skill"
    result: Any = None


class Benchmark(_Open):
    metadata: Result = Field(default_factory=Result)
    runs: list[BenchmarkRun]


class Count(Metadata):
    pass_rate: float


class Side(_Open):
    evals: list[Count] = Field(default_factory=list)
