"""The user's skill folder as it is now, and how its files relate to what Git stores.

The two differ by ignored files, and by whatever Git converts on the way in (line ends, large files).
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from upper.repair.repository import Repository
from upper.skill.credentials import find_credentials
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import LITTER, File, Snapshot
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.files import inside, write_atomic
from upper.system.secrets import known_secrets


@dataclass(frozen=True)
class UserFolder:
    home: Path
    on_disk: Snapshot
    stored: Snapshot
    """What a commit of the folder would hold."""
    head: str | None
    uncommitted: bool
    ignore_rules: Repository

    @classmethod
    def read(cls, home: Path, repository: Repository, state: Path) -> "UserFolder":
        on_disk = Snapshot.read(home)
        if state.is_relative_to(home):
            on_disk = on_disk.select(lambda path: not (home / path).is_relative_to(state))
        rules = (Repository.around(home) if repository.private else None) or repository
        head = repository.head()
        committed = repository.read(head)
        nested = _nested_repositories(home, on_disk)
        new = [path for path in on_disk if path not in committed]
        left_out = rules.ignored(path for path in new if not path.startswith(nested))
        left_out |= {path for path in new if path.startswith(nested)}
        accepted = rules.read(rules.head()) if rules is not repository else committed
        left_out |= _secret_files(home, on_disk.select(lambda path: path not in left_out), accepted)
        litter = [path for path in committed if LITTER.intersection(path.split("/"))]
        stored = repository.read_folder((path for path in on_disk if path not in left_out), head)
        stored = stored.changed({path: committed[path] for path in litter})
        return cls(home, on_disk, stored, head, stored != committed, rules)

    def working(self, files: Snapshot) -> Snapshot:
        """The folder as it would be with a version's `files` in it."""
        changes = self.stored.changes_to(files)
        return self.on_disk.changed({path: self._like(self.on_disk, path, file) for path, file in changes.items()})

    def storable(self, edited: Snapshot, base: Snapshot) -> Snapshot:
        """The reverse of `working`, for an edited copy of version `base`."""
        changes = self.working(base).changes_to(edited)
        skipped = self.never_committed([path for path in changes if path not in base])
        return base.changed(
            {path: self._like(base, path, file) for path, file in changes.items() if path not in skipped}
        )

    def never_committed(self, paths: Sequence[str]) -> set[str]:
        unstored = {path for path in paths if path in self.on_disk and path not in self.stored}
        return unstored | self.ignore_rules.ignored(paths)

    def _like(self, style: Snapshot, path: str, file: File | None) -> File | None:
        converted = path in self.stored and path in self.on_disk and self.stored[path].data != self.on_disk[path].data
        if file is None or not converted or path not in style or (text := file.text) is None:
            return file
        return File(style[path].with_text(text).data, file.executable)

    def write(self, files: Snapshot) -> list[str]:
        """Make the folder hold this version, wholly or not at all. Returns the paths that changed."""
        changes = self.on_disk.changes_to(self.working(files))
        for path in changes:
            if inside(self.home, Path(path).parent) is None:
                raise UpperError("this path leads out of the skill through a link", self.home / path)
        done: dict[str, File | None] = {}
        try:
            for path, file in sorted(changes.items(), key=lambda change: change[1] is not None):
                done[path] = self.on_disk.get(path)
                _put(self.home, {path: file})
        except BaseException:
            with suppress(OSError):
                _put(self.home, done)
            raise
        return list(changes)


def _put(home: Path, files: Mapping[str, File | None]) -> None:
    for name, file in files.items():
        path = home / name
        if file is None or file.link or path.is_symlink():
            path.unlink(missing_ok=True)
        if file is None:
            with suppress(OSError):
                os.removedirs(path.parent)
        elif file.link:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(os.fsdecode(file.data))
        else:
            write_atomic(path, file.data)
            mode = path.stat().st_mode
            if bool(mode & 0o100) != file.executable:
                path.chmod(mode | (mode & 0o444) >> 2 if file.executable else mode & ~0o111)


def _nested_repositories(home: Path, files: Snapshot) -> tuple[str, ...]:
    folders = {parent for path in files for parent in Path(path).parents if parent.name}
    return tuple(f"{folder.as_posix()}/" for folder in folders if (home / folder / ".git").exists())


def _secret_files(home: Path, files: Snapshot, committed: Snapshot) -> set[str]:
    """New files with a credential stay out of every commit. An edit that adds one cannot, so it stops the repair."""
    left_out = set()
    secrets = known_secrets()
    for path, file in files.items():
        if file == committed.get(path) or (text := file.text) is None:
            continue
        lines, before = text.split("\n"), set((committed.text(path) or "").split("\n"))
        found = {number for number, _ in find_credentials(text)}
        found |= {number for number, line in enumerate(lines, 1) if any(secret in line for secret in secrets)}
        line = min((number for number in found if lines[number - 1] not in before), default=None)
        if line is None:
            continue
        if path in committed or path == SKILL_FILE:
            problem = "this uncommitted edit holds a secret, and upper would commit it; read it from a variable instead"
            raise UpperError(problem, home / path, line)
        warn(f"{home / path} holds a secret, so it is treated as ignored: trials get it, commits do not.")
        left_out.add(path)
    return left_out
