"""What an agent did, as the checks see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from upper.evaluate.faults import TrialFault
from upper.suite.transcript import Entry
from upper.system.files import inside


@dataclass(frozen=True)
class Observed:
    """What an agent did. With no `workspace`, it is an empty one."""

    reply: str = ""
    exit_code: int = 0
    workspace: Path | None = None
    transcript: Sequence[Entry] = ()
    completed_turns: Mapping[int, str] = field(default_factory=dict)
    created_files: Sequence[str] = ()

    def path(self, name: str) -> Path | None:
        """None if nothing is there."""
        if self.workspace is None:
            return None
        if path := inside(self.workspace, name):
            return path if path.exists() else None
        link = self.workspace / name
        if link.is_symlink() and inside(self.workspace, Path(name).parent):
            return link
        raise TrialFault("judge", f"the checked path {name!r} leaves the workspace")
