"""Confine a command: with bubblewrap where that works, else in a container."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from upper.system.agents import AGENTS
from upper.system.container import Image, Layout, find_image, in_new_container
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.files import environments_dir, scratch_dir
from upper.system.process import Finished, run_process
from upper.system.secrets import without_secrets

IMAGE_VARIABLE = "UPPER_SANDBOX_IMAGE"
DEFAULT_IMAGE = "docker.io/library/python:3"
NO_SANDBOX = (
    "there is no sandbox here: install bubblewrap (bwrap), or install docker or podman and pull "
    f"{DEFAULT_IMAGE} ({IMAGE_VARIABLE} names another image)"
)

_BASE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "--die-with-parent")
_CREDENTIAL_STORES = (
    ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc",
    ".config/gh", ".config/gcloud", ".skill-up", ".claude.json", ".cache/huggingface/token",
    *(agent.home.usual for agent in AGENTS.values()),
)  # fmt: skip
_SETTINGS_WITH_KEYS = (".env", ".skill-up.yaml")
_PLAIN_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ")
# An image has its own, and this machine's programs may not run in it.
_SYSTEM_FOLDERS = ("/bin", "/sbin", "/lib", "/usr", "/etc", "/opt/homebrew", "/System", "/Library")


@cache
def bubblewrap() -> str | None:
    """The path of a bubblewrap that can start here. Containers often have one that cannot."""
    program = shutil.which("bwrap")
    if program and subprocess.run([program, *_BASE, "true"], capture_output=True, check=False).returncode == 0:
        return program
    return None


@cache
def sandbox_image() -> Image | None:
    """Return the image that commands are confined in. None where bubblewrap works, or the image is missing."""
    if bubblewrap():
        return None
    chosen = os.environ.get(IMAGE_VARIABLE)
    try:
        return find_image(chosen or DEFAULT_IMAGE)
    except UpperError as error:
        if chosen:
            warn(f"{IMAGE_VARIABLE}: {error}")
        return None


def can_confine() -> bool:
    """Tell whether this machine has a sandbox of either kind."""
    return bool(bubblewrap() or sandbox_image())


def run_confined(
    argv: Sequence[str],
    *,
    cwd: Path,
    timeout: float | None,
    writable: Sequence[Path] = (),
    readable: Sequence[Path] = (),
    hidden: Sequence[Path] = (),
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    network: bool = False,
    or_unconfined: bool = False,
) -> Finished:
    """Run a command with a throw-away home folder, no keys and no network. It can write to `cwd` and `writable`.

    It gets the user's PATH and language, and those of `env` that are no secrets. Where there is no sandbox this raises
    UpperError, unless `or_unconfined` is set: then it warns, and only the home folder and the variables are replaced.
    """
    if not or_unconfined and not can_confine():
        raise UpperError(NO_SANDBOX)
    variables = {name: os.environ[name] for name in _PLAIN_VARIABLES if name in os.environ}
    variables |= without_secrets(env or {})
    if not network and Path("/run").is_dir():
        # The sockets of this machine's services are files, which cutting the network does not close.
        hidden = [*hidden, Path("/run")]
        readable = [*readable, *_search_path_under(Path("/run"), variables)]
    with scratch_dir() as home:
        variables |= {"HOME": str(home), "PWD": str(cwd)}
        command = confine(argv, writable=[cwd, *writable, home], readable=readable, hidden=hidden, network=network)
        return run_process(command, cwd=cwd, env=variables, stdin=stdin, timeout=timeout)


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
    A container sees nothing of this machine but those two. With no sandbox this warns and returns `argv` as it is.
    """
    image = sandbox_image()
    if image:
        name = os.path.basename(argv[0])
        layout = _layout(writable, readable, network)
        if argv[0] == shutil.which(name) and not layout.shares(argv[0]):
            argv = [name, *argv[1:]]
        return in_new_container(argv, image, layout)
    program = bubblewrap()
    if not program:
        warn(f"Commands that a model writes run unconfined, since {NO_SANDBOX}.")
        return list(argv)
    command = [program, *_BASE, *(["--share-net"] if network else [])]
    stores = [Path.home() / name for name in _CREDENTIAL_STORES]
    stores += [Path(name).resolve() for name in _SETTINGS_WITH_KEYS if os.path.isfile(name)]
    for path in [Path(tempfile.gettempdir()), *stores, *hidden]:
        if path.is_dir():
            command += ["--tmpfs", str(path.resolve())]
        elif path.exists() and path not in [*readable, *writable]:
            command += ["--ro-bind", "/dev/null", str(path.resolve())]
    # Python itself, or a skill's packages, may lie in a folder that was just hidden.
    for path in [Path(sys.base_prefix), Path(sys.prefix), environments_dir(), *readable]:
        command += ["--ro-bind-try", str(path), str(path)]
    for path in writable:
        command += ["--bind-try", str(path), str(path)]
    return [*command, "--", *argv]


def _search_path_under(folder: Path, variables: Mapping[str, str]) -> list[Path]:
    """Return the entries of PATH inside a folder. NixOS keeps its programs under /run."""
    entries = map(Path, variables.get("PATH", "").split(os.pathsep))
    return [entry for entry in entries if entry.is_relative_to(folder)]


def _is_within(path: Path, folders: Sequence[Path | str]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _layout(writable: Sequence[Path], readable: Sequence[Path], network: bool) -> Layout:
    to_write = {str(path.resolve()) for path in writable if path.exists()}
    to_read = set()
    for path in readable:
        is_virtual_environment = (path / "pyvenv.cfg").exists()
        if path.exists() and not is_virtual_environment and not _is_within(path, _SYSTEM_FOLDERS):
            to_read.add(str(path))
    return Layout(sorted(to_write), sorted(to_read - to_write), network="host" if network else "none")
