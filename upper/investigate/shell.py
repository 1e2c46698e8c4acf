"""Run a model's command in a throw-away copy of a skill."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from upper.evaluate.artifacts import collect_artifacts
from upper.evaluate.confinement import confined_variables, package_folders
from upper.evaluate.faults import TrialFault
from upper.evaluate.requirements import with_requirements
from upper.evaluate.subject import Subject
from upper.skill.snapshot import File, Snapshot
from upper.system.files import scratch_dir
from upper.system.process import Finished, run_process
from upper.system.prompts import quote
from upper.system.sandbox import confine, run_confined
from upper.system.secrets import without_secrets
from upper.system.text import clip

WORK = "work"
COMMAND_SECONDS = 120
_OUTPUT_CHARACTERS = 12_000


@dataclass
class Shell:
    """Each command starts in a fresh copy of the skill. Only what it leaves in `../work/` is kept."""

    subject: Subject
    hidden: Sequence[Path] = ()
    """Folders that a command must not see, such as those that hold the suite or its results."""
    network: bool = True
    """Without it, a command also gets a throw-away home folder and none of the user's variables."""
    beside: dict[str, Snapshot] = field(default_factory=dict)
    """Folders to lay out next to the skill, by their paths, such as `inputs/some-case`."""
    work: Snapshot = field(default_factory=Snapshot)

    def run(
        self, command: str, skill: Snapshot, *, start_in: str = "skill", env: Mapping[str, str] | None = None
    ) -> Finished:
        """Run `command` with bash, with these files as the skill. `start_in` may name a folder of `beside`."""
        with scratch_dir() as scratch:
            skill.write(scratch / "skill")
            self.work.write(scratch / WORK)
            for name, files in self.beside.items():
                files.write(scratch / name)
            start = self._start if self.network else self._start_confined
            done = start(["bash", "-c", command], scratch, scratch / start_in, env or {})
            self.work = _files_left_in(scratch / WORK)
        return done

    def _start(self, argv: list[str], scratch: Path, folder: Path, env: Mapping[str, str]) -> Finished:
        variables = {**self._variables(), "PWD": str(folder), **env}
        command = confine(argv, writable=[scratch], readable=package_folders(variables), hidden=self.hidden)
        return run_process(command, cwd=folder, env=variables, timeout=COMMAND_SECONDS)

    def _start_confined(self, argv: list[str], scratch: Path, folder: Path, env: Mapping[str, str]) -> Finished:
        try:
            variables = confined_variables([self.subject.installed])
        except TrialFault:
            variables = {}
        return run_confined(
            argv,
            cwd=folder,
            timeout=COMMAND_SECONDS,
            writable=[scratch],
            readable=package_folders(variables),
            hidden=self.hidden,
            env={**variables, **env},
            or_unconfined=True,
        )

    def _variables(self) -> dict[str, str]:
        """As in a trial, Python has the skill's requirements. A model's own edit to them installs nothing."""
        variables = without_secrets({**os.environ, **self.subject.suite.settings.environment.env})
        try:
            return with_requirements(variables, [self.subject.installed])
        except TrialFault:
            # That they cannot be installed may be the very fault to look into.
            return variables


def format_command_result(done: Finished) -> str:
    """Return how a command ended and what it printed, for a model."""
    ending = f"Stopped after {COMMAND_SECONDS} s." if done.timed_out else f"Exit code {done.exit_code}."
    output = clip(done.stdout + done.stderr, _OUTPUT_CHARACTERS)
    return f"{ending}\n{quote(output, 'output')}"


def _files_left_in(folder: Path) -> Snapshot:
    if folder.is_symlink():
        return Snapshot()
    found = collect_artifacts(folder, ["**"])
    return Snapshot({name: File(data, data.startswith(b"#!")) for name, data in found.items()})
