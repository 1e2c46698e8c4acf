"""Find the files that an agent wrote, to keep them with its trial and show them to a judge."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from upper.documents.showing import by_importance
from upper.evaluate.artifacts import CACHES, MAX_ARTIFACT_BYTES, files_in
from upper.evaluate.trial.stubs import STUBS

MAX_PRODUCED_FILES = 200


@dataclass(frozen=True)
class Produced:
    files: dict[str, bytes] = field(default_factory=dict)
    not_kept: list[str] = field(default_factory=list)
    """Files beyond the limits on size and number."""
    created: list[str] = field(default_factory=list)
    """Those that were not there before, kept or not."""


class OutputWatch:
    """Notes a workspace's files before the agent starts. It reads none of them, since there may be very many."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._before = self._stamps()

    def produced(self, ours: Collection[Path], mentions: str) -> Produced:
        """Return the new and rewritten files, other than `ours`. Those that `mentions` names get their room first."""
        sizes = {}
        for name, stamp in self._stamps().items():
            if stamp != self._before.get(name) and self._workspace / name not in ours:
                sizes[name] = stamp[0]
        produced = Produced(created=[name for name in sizes if name not in self._before])
        room = MAX_ARTIFACT_BYTES
        for name in by_importance(sizes, mentions):
            if sizes[name] > room or len(produced.files) >= MAX_PRODUCED_FILES:
                produced.not_kept.append(name)
                continue
            with suppress(OSError):
                produced.files[name] = (self._workspace / name).read_bytes()
                room -= sizes[name]
        return produced

    def _stamps(self) -> dict[str, tuple[int, int, int]]:
        stamps = {}
        for name, path in files_in(self._workspace, CACHES | {STUBS, "site-packages"}):
            with suppress(OSError):
                status = path.stat()
                stamps[name] = (status.st_size, status.st_mtime_ns, status.st_ino)
        return stamps
