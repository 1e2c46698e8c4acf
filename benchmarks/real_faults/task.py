"""A task: a skill just before a real fix, a user's complaint, and a hidden check."""

import io
import shutil
import sys
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel

from upper.skill.snapshot import Snapshot
from upper.system.errors import UpperError
from upper.system.files import scratch_dir
from upper.system.git import Git
from upper.system.sandbox import run_confined

TASKS = Path(__file__).parent / "tasks"
SUBSET = 8
_CHECK_SECONDS = 300


class Task(BaseModel):
    name: str
    repository: str
    commit: str
    """The fix. The task starts from its parent."""
    path: str
    kind: Literal["script", "command", "prose"]
    use: Literal["score", "practice"]
    complaint: str
    fault: str
    """Never shown to a method."""
    files: list[str] = []

    @property
    def inputs(self) -> list[Path]:
        return [TASKS / self.name / name for name in self.files]

    @property
    def folder_name(self) -> str:
        return Path(self.path).name

    def skill(self, clones: Path, *, fixed: bool = False) -> Snapshot:
        """Return the skill's files without its eval suite, from before or after the fix."""
        revision = self.commit if fixed else f"{self.commit}^"
        archive = self._clone(clones).data("archive", "--format=tar", f"{revision}:{self.path}")
        with scratch_dir() as scratch, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(scratch, filter="data")
            return Snapshot.read(scratch).select(lambda path: not path.startswith(("evals/", "evals.json")))

    def hidden_check(self, files: Snapshot) -> tuple[bool, str]:
        """Return whether the fault is gone from these files, and what the check printed."""
        with scratch_dir() as scratch:
            skill = scratch / "skills" / self.folder_name
            files.write(skill)
            shutil.copytree(TASKS / self.name, scratch / "task")
            (scratch / "work").mkdir()
            argv = [sys.executable, str(scratch / "task" / "check.py"), str(skill)]
            done = run_confined(argv, cwd=scratch / "work", writable=[scratch], timeout=_CHECK_SECONDS)
        return done.exit_code == 0 and not done.timed_out, (done.stdout + done.stderr).strip()

    def _clone(self, clones: Path) -> Git:
        folder = clones.resolve() / self.repository.replace("/", "+")
        if not folder.exists():
            clones.mkdir(parents=True, exist_ok=True)
            Git(clones)("clone", "--bare", "--quiet", f"https://github.com/{self.repository}.git", str(folder))
        return Git(folder)


def load_tasks(names: Sequence[str] = ()) -> list[Task]:
    tasks = {}
    for file in sorted(TASKS.glob("*/task.yaml")):
        tasks[file.parent.name] = Task(name=file.parent.name, **yaml.safe_load(file.read_text(encoding="utf-8")))
    for name in names:
        if name not in tasks:
            raise UpperError(f"there is no task {name}", TASKS)
    return [tasks[name] for name in names or tasks]


def subset(tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks of the smaller measures. They go by commit id, so that nobody chooses them."""
    return sorted(tasks, key=lambda task: task.commit[::-1])[:SUBSET]
