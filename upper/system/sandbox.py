"""Confine a command with bubblewrap, where that works."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from upper.system.agents import AGENTS
from upper.system.events import warn

_BASE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "--die-with-parent")
_CREDENTIAL_STORES = (
    ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc",
    ".config/gh", ".config/gcloud", ".skill-up", ".claude.json", ".cache/huggingface/token",
    *(agent.home.usual for agent in AGENTS.values()),
)  # fmt: skip
_SETTINGS_WITH_KEYS = (".env", ".skill-up.yaml")


@cache
def bubblewrap() -> str | None:
    """The path of a bubblewrap that can start here. Containers often have one that cannot."""
    program = shutil.which("bwrap")
    if program and subprocess.run([program, *_BASE, "true"], capture_output=True, check=False).returncode == 0:
        return program
    return None


def confine(
    argv: Sequence[str],
    *,
    writable: Sequence[Path],
    readable: Sequence[Path] = (),
    hidden: Sequence[Path] = (),
    network: bool = True,
) -> list[str]:
    """`argv`, able to write only to `writable` and a private temporary folder, and blind to `hidden`.

    The usual credential stores in the home folder, and the files here that upper reads keys from, are hidden too,
    unless `readable` or `writable` names them.
    Without bubblewrap this warns and returns `argv` as it is.
    """
    program = bubblewrap()
    if not program:
        warn("bubblewrap (bwrap) is missing or cannot start, so commands that a model writes run unconfined.")
        return list(argv)
    command = [program, *_BASE, *(["--share-net"] if network else [])]
    stores = [Path.home() / name for name in _CREDENTIAL_STORES]
    stores += [Path(name).resolve() for name in _SETTINGS_WITH_KEYS if os.path.isfile(name)]
    for path in [Path(tempfile.gettempdir()), *stores, *hidden]:
        if path.is_dir():
            command += ["--tmpfs", str(path.resolve())]
        elif path.exists() and path not in [*readable, *writable]:
            command += ["--ro-bind", "/dev/null", str(path.resolve())]
    # Python itself may lie in a folder that was just hidden.
    for path in [Path(sys.base_prefix), Path(sys.prefix), *readable]:
        command += ["--ro-bind-try", str(path), str(path)]
    for path in writable:
        command += ["--bind-try", str(path), str(path)]
    return [*command, "--", *argv]
