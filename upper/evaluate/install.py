"""Put skills where an engine finds them, and take them away again."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from pathlib import Path, PurePosixPath

from upper.engines.protocol import InstalledSkill
from upper.evaluate.faults import TrialFault
from upper.skill.model import SKILL_FILE
from upper.skill.read import parse_skill
from upper.skill.snapshot import File, Snapshot
from upper.suite.loading import is_skill_part
from upper.suite.model import SkillSource
from upper.suite.patterns import glob_matches
from upper.system.events import warn
from upper.system.files import inside, write_atomic


@dataclass
class Installation:
    skill: InstalledSkill
    targeted: bool = False
    users_workspace: Path | None = None
    _written: dict[str, File] = field(default_factory=dict)
    _replaced: dict[Path, tuple[bytes, int]] = field(default_factory=dict)
    """The content and mode of what was there."""
    _new_folders: list[str] = field(default_factory=list)

    def write(self, files: Snapshot) -> None:
        folder = self.skill.folder
        tops = {name.partition("/")[0] for name in files}
        taken = {top for top in tops if os.path.lexists(folder / top)}
        there = {name for name in files if name.partition("/")[0] in taken and (folder / name).is_file()}
        staying = {name for name in sorted(there) if self._stays(name, files[name])}
        files = files.select(lambda name: name not in staying) if staying else files
        for name in there - staying:
            path = (folder / name).resolve()
            self._replaced[path] = path.read_bytes(), path.stat().st_mode
        self._written = {f"{folder}/{name}": files[name] for name in files if name not in there}
        self._written |= {str((folder / name).resolve()): files[name] for name in there - staying}
        self._new_folders = _missing_folders(self._written)
        files.write(folder)

    def rewrite(self, name: str, text: str) -> None:
        """Give other text to a file that this installation wrote."""
        path = self.skill.folder / name
        for key in {str(path), str(path.resolve())} & self._written.keys():
            self._written[key] = self._written[key].with_text(text)
            write_atomic(path, self._written[key].data)

    def _stays(self, name: str, file: File) -> bool:
        """Whether the user's file keeps its place. It gives way only to what the skill could not be tested without."""
        path = self.skill.folder / name
        if not self.users_workspace:
            return False
        if path.read_bytes() == file.data and (os.access(path, os.X_OK) or not file.executable):
            return True
        if self.skill.folder != self.users_workspace or is_skill_part(name):
            return False
        warn(f"{path} is yours, so the skill's {name} is not installed. To have both, give the skill a `target`.")
        return True

    def undo(self) -> None:
        """What the agent changed stays. What the skill replaced comes back, as the folder may be the user's own."""
        for name, file in self._written.items():
            path = Path(name)
            with suppress(OSError):
                if path.resolve() != path or not path.is_file():
                    continue
                if path.stat().st_size == file.size and path.read_bytes() == file.data:
                    if path not in self._replaced:
                        path.unlink()
                elif path in self._replaced and self.users_workspace:
                    _keep_edit(path)
        for path, (data, mode) in self._replaced.items():
            with suppress(OSError):
                if path.resolve() == path:
                    path.write_bytes(data)
                    path.chmod(mode)
        for folder in self._new_folders:
            with suppress(OSError):
                os.rmdir(folder)
        self._written, self._replaced, self._new_folders = {}, {}, []


def _missing_folders(files: Iterable[str]) -> list[str]:
    """Return the folders that writing these files would make, the deepest first."""
    missing = set()
    for folder in {path.rpartition("/")[0] for path in files}:
        while folder and folder not in missing and not os.path.exists(folder):
            missing.add(folder)
            folder = os.path.dirname(folder)
    return sorted(missing, reverse=True)


def _keep_edit(path: Path) -> None:
    names = (path.with_name(f"{path.name}.edited-{number}") for number in count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    kept.write_bytes(path.read_bytes())
    warn(f"The agent edited the skill's file that stood in for {path}. Yours is back, and the edit is in {kept.name}.")


def skill_name_of(source: SkillSource) -> str:
    return _declared_name((source.files or Snapshot()).get(SKILL_FILE), PurePosixPath(source.path).name or "skill")


@lru_cache(maxsize=256)
def _declared_name(file: File | None, folder_name: str) -> str:
    return parse_skill((file.text if file else "") or "", folder_name).name


def selected(source: SkillSource, files: Snapshot) -> Snapshot:
    if not source.include and not source.exclude:
        return files
    return files.select(
        lambda path: (not source.include or _under(path, source.include)) and not _under(path, source.exclude)
    )


def _under(path: str, patterns: Sequence[str]) -> bool:
    folders = (str(parent) for parent in PurePosixPath(path).parents[:-1])
    return bool(patterns) and any(glob_matches(name, patterns) for name in (path, *folders))


def destination(source: SkillSource, name: str, workspace: Path, skills_dir: str | None) -> Path:
    if not source.target:
        return workspace / skills_dir / name if skills_dir else workspace
    if folder := inside(workspace, source.target):
        return folder
    raise TrialFault("setup", f"the target {source.target!r} of the skill {name} leaves the workspace")
