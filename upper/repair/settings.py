"""What the user asks of a repair, beyond how its trials run."""

from dataclasses import dataclass
from pathlib import Path

from upper.system.errors import UpperError


@dataclass(frozen=True, kw_only=True)
class FixSettings:
    result: Path | None = None
    target: float | None = None
    """A check that is shown to pass less often than this needs work. None takes the repair's default."""
    allow_eval_edits: bool = False
    shrink: bool = False
    cover: bool = False
    unproven: bool = False
    """The user wants this very edit, so it needs no gain. The report flags it."""
    max_growth: int | None = None
    push: bool = False
    pull_request: bool = False
    remote: str = "origin"

    def __post_init__(self) -> None:
        if self.target is not None and not 0 < self.target <= 1:
            raise UpperError(f"--target is a pass rate above 0 and at most 1, such as 0.8, not {self.target:g}")

    @property
    def publishes(self) -> bool:
        return self.push or self.pull_request
