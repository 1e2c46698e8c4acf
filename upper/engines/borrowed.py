"""The paths in a workspace that upper or an engine uses for its own files, and what was there before."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Borrowed:
    files: dict[Path, tuple[bytes, int] | None] = field(default_factory=dict)
    """The content and mode of what was there, if anything was."""
    _new_folders: set[Path] = field(default_factory=set)

    def take(self, path: Path) -> None:
        """Before the real path `path` is written or removed."""
        if path not in self.files:
            self.files[path] = (path.read_bytes(), path.stat().st_mode) if path.is_file() else None
            self._new_folders.update(folder for folder in path.parents if not folder.exists())
        path.parent.mkdir(parents=True, exist_ok=True)

    def give_back(self) -> None:
        for path, old in self.files.items():
            with suppress(OSError):
                # The agent may have put a link in the way.
                if path.parent.resolve() != path.parent:
                    continue
                if old is None or path.is_symlink():
                    path.unlink(missing_ok=True)
                if old is not None:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(old[0])
                    path.chmod(old[1])
        for folder in sorted(self._new_folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
