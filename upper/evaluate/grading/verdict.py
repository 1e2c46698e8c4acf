"""What one judge found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from upper.results.trial import Assertion, Check, Fault, Status


@dataclass
class Verdict:
    status: Status
    checks: list[Check]
    assertions: list[Assertion]
    fault: Fault | None = None
    error: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    """For the judge's folder under `outputs/`."""
    corrected: bool = False
    """Its first reply could not be read."""
    duration_ms: int = 0


def assertion_of(text: str, checks: Sequence[Check]) -> Assertion:
    """Several checks as the one line that skill-up lists for them."""
    failed = [item for item in checks if not item.passed]
    return Assertion(text=text, passed=not failed, evidence=" ".join(item.evidence for item in failed or checks))


def skipped(assertions: Sequence[Assertion], why: str) -> list[Assertion]:
    return [Assertion(text=item.text, passed=False, skipped=True, evidence=why) for item in assertions]


def unjudged(checks: Sequence[Check]) -> Verdict:
    return Verdict("SKIP", list(checks), [Assertion(text=item.text, passed=False, skipped=True) for item in checks])
