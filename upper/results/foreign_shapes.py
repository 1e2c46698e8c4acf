"""The JSON that other tools write, read leniently."""

from datetime import datetime
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from upper.results.trial import Assertion, Status


class _Lenient(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, value: Any) -> Any:
        return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value


class Expectation(_Lenient):
    text: str = Field("", validation_alias=AliasChoices("text", "name", "description", "assertion"))
    passed: bool = False
    skipped: bool = False
    evidence: str | list[str] = ""

    def assertion(self) -> Assertion:
        evidence = self.evidence if isinstance(self.evidence, str) else " ".join(self.evidence)
        return Assertion(text=self.text, passed=self.passed, skipped=self.skipped, evidence=evidence)


class Grading(_Lenient):
    status: Status | None = None
    items: list[Expectation] = Field(
        [], validation_alias=AliasChoices("assertion_results", "expectations", "assertions")
    )


class Row(_Lenient):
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


class Result(_Lenient):
    skill_name: str = ""
    engine_name: str = ""
    model_name: str = ""
    start_time: datetime | None = None
    end_time: datetime | None = None
    case_results: list[Row] = []


class Metadata(_Lenient):
    eval_id: str = ""
    eval_name: str = ""
    prompt: str = ""


class Timing(_Lenient):
    total_tokens: int = 0
    duration_ms: float = 0


class BenchmarkRun(Metadata, Grading):
    configuration: str = "with_skill"
    result: Any = None


class Benchmark(_Lenient):
    metadata: Result = Field(default_factory=Result)
    runs: list[BenchmarkRun]


class Count(Metadata):
    pass_rate: float


class Side(_Lenient):
    evals: list[Count] = []
