"""What a skill's scripts get when they run confined: its published packages, and none of the user's keys."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from upper.evaluate.requirements import REQUIREMENTS, with_requirements
from upper.evaluate.script_test_files import is_script_test
from upper.skill.snapshot import Snapshot

_FROM_THE_INDEX = re.compile(r"[A-Za-z0-9][\w.-]*(?:\[[\w, .-]*\])?\s*(?:[<>=!~]=?[\w.*+!<>=~, -]*)?(?:;[^@/\\]*)?")
_ARCHIVES = (".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz")
_SAMPLES = (".example", ".sample", ".template")


def confined_variables(skills: Sequence[Snapshot], extra: Sequence[str] = ()) -> dict[str, str]:
    """Return a PATH whose Python has the skills' requirements. Raises TrialFault if they cannot be installed."""
    path = {"PATH": os.environ.get("PATH", os.defpath)}
    return with_requirements(path, [_wheels_of(files) for files in skills], extra)


def package_folders(variables: dict[str, str]) -> list[Path]:
    """Return what the sandbox must show for that Python to start."""
    if "VIRTUAL_ENV" in variables:
        return [Path(variables["VIRTUAL_ENV"])]
    return []


def may_hold_keys(path: str) -> bool:
    name = posixpath.basename(path)
    return name.startswith(".env") and not name.endswith(_SAMPLES) and not is_script_test(path)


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
