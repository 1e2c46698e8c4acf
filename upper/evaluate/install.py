"""Put skills where an engine finds them, and take them away again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath

from upper.engines.protocol import InstalledSkill
from upper.evaluate.faults import TrialFault
from upper.skill.model import SKILL_FILE
from upper.skill.read import parse_skill
from upper.skill.snapshot import File, Snapshot
from upper.suite.model import SkillSource
from upper.suite.patterns import glob_matches
from upper.system.files import inside


@dataclass
class Installation:
    skill: InstalledSkill
    targeted: bool = False
    _written: dict[Path, File] = field(default_factory=dict)
    _replaced: dict[Path, bytes] = field(default_factory=dict)
    _new_folders: list[Path] = field(default_factory=list)

    def write(self, files: Snapshot) -> None:
        folder = self.skill.folder
        self._written = {folder / name: file for name, file in files.items()}
        if folder.is_dir():
            self._replaced = {path.resolve(): path.read_bytes() for path in self._written if path.is_file()}
        folders = {parent for path in self._written for parent in path.parents}
        self._new_folders = sorted((path for path in folders if not path.exists()), reverse=True)
        files.write(folder)

    def undo(self) -> None:
        """What the agent changed stays. What the skill replaced comes back, as the folder may be the user's own."""
        for path, file in self._written.items():
            with suppress(OSError):
                if (
                    path.resolve() == path
                    and path.is_file()
                    and path not in self._replaced
                    and path.read_bytes() == file.data
                ):
                    path.unlink()
        for path, data in self._replaced.items():
            with suppress(OSError):
                if path.resolve() == path:
                    path.write_bytes(data)
        for folder in self._new_folders:
            with suppress(OSError):
                folder.rmdir()
        self._written, self._replaced, self._new_folders = {}, {}, []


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
