"""What the user chose about how trials run. Anything unset falls back to the suite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from upper.system.errors import UpperError


@dataclass(frozen=True, kw_only=True)
class TrialOptions:
    engines: Sequence[str] = ()
    model: str | None = None
    provider: str | None = None
    api_key: str | None = field(default=None, repr=False)
    engine_kwargs: Mapping[str, str] = field(default_factory=dict)
    fixer: str | None = None
    """Also the judge, and the model of `builtin` and `prompt`, where nothing else names one."""
    judge_model: str | None = None
    parallelism: int | None = None
    runtime: str | None = None
    runtime_kwargs: Mapping[str, str] = field(default_factory=dict)
    sandbox: bool = False
    runner: str = "upper"
    scheduler: str | None = None
    allow_services: bool = False
    """Run the cases that reach a real service."""
    state_dir: Path | None = None
    confined: bool = False
    """During an audit, the skill's own script tests and the fixer's shell get a throw-away home and no network."""
    unconfined: bool = False
    """The user agrees that an audit and its tests run where there is no sandbox."""

    def __post_init__(self) -> None:
        if self.parallelism is not None and not 1 <= self.parallelism <= 256:
            raise UpperError(f"--parallelism must be from 1 to 256, not {self.parallelism}")
