"""The JSON that other tools write, read leniently."""

from datetime import datetime
from typing import Any

from pydantic import AliasChoices, ConfigDict, Field, field_validator, model_validator

from upper.results.trial import Assertion, Status
from upper.system.lenient import Lenient

GRADING_LISTS = ("assertion_results", "expectations", "assertions", "expectation_results", "results", "checks")
_VERDICT_KEYS = ("passed", "pass", "met", "satisfied", "success", "ok", "verdict", "result", "status", "grade")
_VERDICTS = {
    **dict.fromkeys(("true", "yes", "1", "pass", "passed", "met", "ok", "success"), True),
    **dict.fromkeys(("false", "no", "0", "fail", "failed", "not_met", "unmet", "partial"), False),
}
_NO_VERDICT = ("skip", "skipped", "n/a", "not_applicable")
_WORDING = AliasChoices("text", "name", "description", "assertion", "expectation", "criterion", "check", "id")


class _Open(Lenient):
    model_config = ConfigDict(extra="allow")


class Expectation(_Open):
    text: str = Field("", validation_alias=_WORDING)
    passed: bool = False
    skipped: bool = False
    evidence: str | list[str] = Field("", validation_alias=AliasChoices("evidence", "reason", "explanation"))

    @model_validator(mode="before")
    @classmethod
    def _read_verdict(cls, item: Any) -> Any:
        """Graders word it in many ways. One that cannot be read must not count as a failure."""
        if not isinstance(item, dict) or item.get("skipped"):
            return item
        for key in _VERDICT_KEYS:
            word = str(item.get(key)).strip().lower().replace(" ", "_").removesuffix(".0")
            if word in _VERDICTS:
                return {**item, "passed": _VERDICTS[word]}
            if word in _NO_VERDICT:
                return {**item, "passed": False, "skipped": True}
        if any(key in item and item[key] is None for key in _VERDICT_KEYS):
            return {**item, "passed": False, "skipped": True}
        raise ValueError(f"give this check a `passed` that is true or false; it has {', '.join(item) or 'no keys'}")

    def assertion(self) -> Assertion:
        evidence = self.evidence if isinstance(self.evidence, str) else " ".join(self.evidence)
        return Assertion(text=self.text, passed=self.passed, skipped=self.skipped, evidence=evidence)


class Grading(_Open):
    status: Status | None = None
    items: list[Expectation] = Field([], validation_alias=AliasChoices(*GRADING_LISTS))

    @field_validator("status", mode="before")
    @classmethod
    def _in_capitals(cls, status: Any) -> Any:
        word = str(status).upper()
        return {"PASSED": "PASS", "FAILED": "FAIL", "SKIPPED": "SKIP"}.get(word, word)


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
