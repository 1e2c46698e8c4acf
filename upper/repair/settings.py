"""What the user asks of a repair, beyond how its trials run."""

from dataclasses import dataclass, field
from pathlib import Path

from upper.findings.search import Search
from upper.system.errors import UpperError


@dataclass(frozen=True, kw_only=True)
class FixSettings:
    result: Path | None = None
    target: float | None = None
    """A check that is shown to pass less often than this needs work. None takes the repair's default."""
    search: Search = field(default_factory=Search)
    allow_eval_edits: bool = False
    shrink: bool = False
    cover: bool = False
    unproven: bool = False
    """The user wants this very edit, so it needs no gain. The report flags it."""
    improve: bool = False
    """A patch must be judged better, which needs no failing case."""
    wish: str | None = None
    accept: str = "strict"
    candidates: int = 1
    """With `net`, how many patches the fixer writes at each step."""
    keep_notes: bool = True
    """With `net`, whether the fixer keeps notes from one step to the next."""
    problem: str | None = None
    basis: str | None = None
    """For `try`: the user's complaint, and the quotation that backs the test which it adds."""
    max_growth: int | None = None
    push: bool = False
    pull_request: bool = False
    remote: str = "origin"

    def __post_init__(self) -> None:
        if self.target is not None and not 0 < self.target <= 1:
            raise UpperError(f"--target is a pass rate above 0 and at most 1, such as 0.8, not {self.target:g}")
        if self.accept not in ("strict", "net"):
            raise UpperError(f"--accept takes strict or net, not {self.accept!r}")
        if self.candidates < 1:
            raise UpperError(f"--candidates must be 1 or more, not {self.candidates}")
        if self.wish and not self.improve:
            raise UpperError("--wish goes with --improve")
        if self.improve and self.accept == "net":
            raise UpperError("--improve allows no harm to any check, so it cannot go with --accept net")

    @property
    def publishes(self) -> bool:
        return self.push or self.pull_request
