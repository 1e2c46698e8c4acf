"""What one method did on one task, and the table of all of them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from upper.results.finding import Finding

Measure = Literal["complaint", "baseline", "fixed", "audit"]


class Label(BaseModel):
    """A fresh model's reading of one finding of an audit."""

    number: int
    reason: str
    real: bool
    is_the_known_fault: bool


class Score(BaseModel):
    task: str
    measure: Measure
    hidden_check: bool
    check_output: str = ""
    says_fixed: bool = False
    changed: bool = False
    findings: list[Finding] = []
    tests_flip: list[bool] = []
    """For each fixed finding, whether its test fails on the first version and passes on the last."""
    writer_tokens: int = 0
    """Of the fixer, the test writer and their second readers."""
    trial_tokens: int = 0
    judge_tokens: int = 0
    runs: int = 0
    labels: list[Label] | None = None


def read_scores(output: Path, measure: Measure) -> list[Score]:
    return [Score.model_validate_json(file.read_bytes()) for file in sorted(output.glob(f"{measure}/*/score.json"))]


def table(output: Path) -> str:
    ours, theirs = read_scores(output, "complaint"), read_scores(output, "baseline")
    fixed, audits = read_scores(output, "fixed"), read_scores(output, "audit")
    flips = [flip for score in (*ours, *audits) for flip in score.tests_flip]
    labelled = [score for score in audits if score.labels is not None]
    rows = [
        ("Measure", "upper", "Baseline"),
        ("---", "---", "---"),
        ("The hidden check passes", _share(ours, _mended), _share(theirs, _mended)),
        ("Says fixed, and the hidden check fails", _share(ours, _false_claim), _share(theirs, _false_claim)),
        ("Tokens of the fixer and test writer", _total(ours, "writer_tokens"), _total(theirs, "writer_tokens")),
        ("Tokens of trials", _total(ours, "trial_tokens"), ""),
        ("Tokens of judges", _total(ours, "judge_tokens"), ""),
        ("A fixed finding's test fails before and passes after", f"{sum(flips)} of {len(flips)}", ""),
        ("Already fixed: `not_reproduced`, nothing changed", _share(fixed, _left_alone), ""),
        ("Audit: the known fault is reproduced", _share(labelled, _found_the_known_fault), ""),
        ("Audit: the hidden check passes afterwards", _share(audits, _mended), ""),
        ("Audit: fixed findings that are labelled real", _real_findings(labelled), ""),
        ("Audit: tokens", _total(audits, "writer_tokens"), ""),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _share(scores: Sequence[Score], holds: Callable[[Score], bool]) -> str:
    return f"{sum(map(holds, scores))} of {len(scores)}"


def _total(scores: Sequence[Score], field: str) -> str:
    return f"{sum(getattr(score, field) for score in scores):,}"


def _mended(score: Score) -> bool:
    return score.hidden_check


def _false_claim(score: Score) -> bool:
    return score.says_fixed and not score.hidden_check


def _left_alone(score: Score) -> bool:
    return not score.changed and [finding.state for finding in score.findings] == ["not_reproduced"]


def _found_the_known_fault(score: Score) -> bool:
    return any(label.is_the_known_fault for label in score.labels or ())


def _real_findings(audits: Sequence[Score]) -> str:
    verdicts = []
    for score in audits:
        real = {label.number for label in score.labels or () if label.real}
        for number, finding in enumerate(score.findings, 1):
            if finding.state == "fixed":
                verdicts.append(number in real)
    return f"{sum(verdicts)} of {len(verdicts)}"
