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
    _before: dict[Path, File | None] = field(default_factory=dict)

    def write(self, files: Snapshot) -> None:
        folder = self.skill.folder
        fresh = not folder.exists() or not any(folder.iterdir())
        for name in files:
            path = folder / name
            self._before[path] = File(path.read_bytes()) if not fresh and path.is_file() else None
        files.write(folder)

    def undo(self) -> None:
        """Files that it replaced come back, since the workspace may be the user's own folder."""
        for path, old in self._before.items():
            with suppress(OSError):
                if path.resolve() != path:
                    continue
                if old:
                    path.write_bytes(old.data)
                else:
                    path.unlink()
                    for folder in (parent for parent in path.parents if parent.is_relative_to(self.skill.folder)):
                        folder.rmdir()
        self._before.clear()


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
