"""What a skill's scripts get when they run confined: its published packages, and none of the user's keys."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from upper.evaluate.faults import TrialFault
from upper.evaluate.requirements import REQUIREMENTS, with_requirements
from upper.evaluate.script_test_files import is_test_path
from upper.skill.dotenv import without_dotenv
from upper.skill.snapshot import Snapshot
from upper.system.events import warn

_FROM_THE_INDEX = re.compile(r"[A-Za-z0-9][\w.-]*(?:\[[\w, .-]*\])?\s*(?:[<>=!~]=?[\w.*+!<>=~, -]*)?(?:;[^@/\\]*)?")
_ARCHIVES = (".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz")


def confined_variables(
    skills: Sequence[Snapshot], extra: Sequence[str] = (), *, trusted: bool = False
) -> dict[str, str]:
    """Return a PATH whose Python has the skills' requirements, or else only the user's own packages.

    Unless the skills are `trusted`, a package that has to be built is not installed.
    """
    path = {"PATH": os.environ.get("PATH", os.defpath)}
    try:
        return with_requirements(path, skills if trusted else [_wheels_of(files) for files in skills], extra)
    except TrialFault as error:
        # Most scripts need few of a skill's packages, and a test that lacks one is refused for that.
        warn(f"Confined commands get only the packages that you have installed, since {error}")
        return with_requirements(path, [], extra)


def package_folders(variables: dict[str, str]) -> list[Path]:
    """Return what the sandbox must show for that Python to start."""
    if "VIRTUAL_ENV" in variables:
        return [Path(variables["VIRTUAL_ENV"])]
    return []


def without_keys(files: Snapshot) -> Snapshot:
    """Leave out the .env files, but for those that are a test's input."""
    return without_dotenv(files).changed(files.select(is_test_path))


def _wheels_of(files: Snapshot) -> Snapshot:
    """Keep the requirements that install without running code, since pip runs outside the sandbox."""
    wanted = []
    for line in (files.text(REQUIREMENTS) or "").splitlines():
        requirement = line.partition("#")[0].strip()
        if _FROM_THE_INDEX.fullmatch(requirement) and not re.split(r"[\[;]", requirement)[0].strip().endswith(
            _ARCHIVES
        ):
            wanted.append(requirement)
    if not wanted:
        return Snapshot()
    return Snapshot.of_texts({REQUIREMENTS: "\n".join(["--only-binary :all:", *wanted])})
