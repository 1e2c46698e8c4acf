"""A scenario: a starting skill, an upper command, and the outcome that its recording has to show."""

import io
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict

from upper.cli.app import invoke
from upper.evaluate.options import TrialOptions
from upper.repair.lifecycle import repair_status
from upper.skill.find import find_skill
from upper.skill.snapshot import Snapshot

HERE = Path(__file__).resolve().parent
RECORDING = "recording.jsonl"
_ENGINE = {"AGENT_PYTHON": sys.executable, "AGENT_SCRIPT": str(HERE.parent / "benchmarks/repair/command_agent.py")}


class Outcome(BaseModel):
    """As an expectation, each list names what has to be among the real one's items."""

    model_config = ConfigDict(extra="forbid")

    exit_code: int
    status: str
    patches: list[str] = []
    """Each as `verdict/reason`."""
    blockers: list[str] = []
    changed_on_branch: list[str] = []
    users_files_changed: bool = False
    """Files that were there at the start."""

    def unmet_by(self, real: "Outcome") -> list[str]:
        return [
            f"{key}: expected {wanted}, got {got}"
            for (key, wanted), (_, got) in zip(self, real, strict=True)
            if not (set(wanted) <= set(got) if isinstance(wanted, list) else wanted == got)
        ]


class Script(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str
    command: list[str]
    """What follows `upper`, run in the skill's folder."""
    expect: Outcome


@dataclass(frozen=True)
class Scenario:
    folder: Path

    @property
    def script(self) -> Script:
        return Script.model_validate(yaml.safe_load((self.folder / "scenario.yaml").read_text(encoding="utf-8")))

    def play(self, scratch: Path, flags: Sequence[str]) -> Outcome:
        """In a new repository under `scratch`."""
        repository = Path(shutil.copytree(self.folder / "skill", scratch / "skills"))
        identity = ["-c", "user.name=upper", "-c", "user.email=upper@localhost", "-c", "commit.gpgsign=false"]
        for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-q", "-m", "Add the skill"]):
            subprocess.run(["git", *step], cwd=repository, check=True)
        (skill,) = (path.parent for path in repository.glob("*/SKILL.md"))
        before = Snapshot.read(skill)
        with chdir(skill), _engine_variables(), redirect_stdout(io.StringIO()) as printed:
            code = invoke([*self.script.command, *flags, "--json"])
            repair = repair_status(find_skill(skill), TrialOptions())
        summary = repair.summary
        return Outcome(
            exit_code=code,
            status=json.loads(printed.getvalue()).get("status", "error"),
            patches=[f"{attempt.verdict}/{attempt.reason}" for attempt in summary.attempts] if summary else [],
            blockers=[blocker.cause for blocker in summary.blockers] if summary else [],
            changed_on_branch=[line[6:] for line in repair.diff.splitlines() if line.startswith("+++ b/")],
            users_files_changed=not set(before).isdisjoint(before.changes_to(Snapshot.read(skill))),
        )


def scenarios() -> dict[str, Scenario]:
    return {path.parent.name: Scenario(path.parent) for path in sorted(HERE.glob("*/scenario.yaml"))}


@contextmanager
def _engine_variables() -> Iterator[None]:
    os.environ.update(_ENGINE)
    try:
        yield
    finally:
        for name in _ENGINE:
            del os.environ[name]
