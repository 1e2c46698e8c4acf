"""Run commands in a container, through `docker` or `podman`.

Shared folders have the same path inside as outside, so a path that upper writes into a command holds in both places.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from upper.system.errors import UpperError
from upper.system.files import SCRATCH_PREFIX, scratch_dir
from upper.system.guardian import guard_with_command
from upper.system.own_program import own_program
from upper.system.process import Finished, run_process
from upper.system.secrets import redact, without_secrets
from upper.system.text import clip

PROGRAM_VARIABLE = "UPPER_CONTAINER"
NETWORK_VARIABLE = "UPPER_CONTAINER_NETWORK"
CONTAINER_PACKAGES = "in-container"
"""The folder of a virtual environment that has its packages as the sandbox image's Python installed them."""
_PROGRAMS = ("docker", "podman")
_CLIENT_SETTINGS = ("DOCKER_", "CONTAINER_", "CONTAINERS_", "PODMAN_", "STORAGE_", "DBUS_")
_ASK_SECONDS = 30
_START_SECONDS = 120
_IDLE = ("sleep", "infinity")
# Root in the container may not be the owner of a shared folder, and Git would then refuse to work in it.
_TRUST_SHARED_FOLDERS = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}


@dataclass(frozen=True)
class Image:
    """An image that is on this machine, and the path of the program that has it."""

    program: str
    id: str


@dataclass(frozen=True)
class Layout:
    """What a container shares with this machine."""

    writable: Sequence[str]
    readable: Sequence[str] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    """A second path inside for a writable folder. Commands that start in the folder see that one."""
    network: str | None = None
    """None is the program's default."""

    def arguments(self) -> list[str]:
        """Return the options of `run` that set this up."""
        # An SELinux host would otherwise deny the shared folders.
        arguments = ["--user", "0:0", "--security-opt", "label=disable"]
        if self.network:
            arguments += ["--network", self.network]
        for path in self.readable:
            arguments += _mount(path, path, "readonly")
        for path in self.writable:
            arguments += _mount(path, path)
        for path, alias in self.aliases.items():
            arguments += _mount(path, alias)
        for name, value in _TRUST_SHARED_FOLDERS.items():
            arguments += ["--env", f"{name}={value}"]
        return arguments

    def shares(self, path: str) -> bool:
        return any(Path(path).is_relative_to(shared) for shared in [*self.writable, *self.readable])

    def inside(self, path: Path) -> Path:
        """Return the path that the container's commands know this one by."""
        for folder, alias in self.aliases.items():
            if path.is_relative_to(folder):
                return Path(alias) / path.relative_to(folder)
        return path

    def outside(self, path: str) -> str:
        """Return this machine's path for one that a command in the container named."""
        for folder, alias in self.aliases.items():
            if Path(path).is_relative_to(alias):
                return str(Path(folder) / Path(path).relative_to(alias))
        return path


@dataclass(frozen=True)
class Container:
    """One that is running."""

    image: Image
    name: str
    layout: Layout

    def command(self, argv: Sequence[str]) -> list[str]:
        """Return `argv` as a command of this machine, which takes its folder and variables into the container."""
        return _launcher(argv, self.image, self.layout, self.name)

    def has_program(self, name: str) -> bool:
        lookup = ["exec", self.name, "sh", "-c", 'command -v "$1"', "sh", name]
        return _ask(self.image.program, lookup).exit_code == 0


def in_new_container(argv: Sequence[str], image: Image, layout: Layout) -> list[str]:
    """Return `argv` as a command of this machine that runs in a container of its own, which ends with it."""
    return _launcher(argv, image, layout, None)


def find_image(name: str) -> Image:
    """Look for an image with each program that is installed. It is never pulled."""
    complaints = []
    for program in _installed_programs():
        done = _ask(program, ["image", "inspect", "--format", "{{.Id}}", "--", name])
        if done.exit_code == 0 and done.stdout.strip():
            return Image(program, done.stdout.strip())
        complaints.append(f"{Path(program).name}: {_complaint(done)}")
    if not complaints:
        raise UpperError(f"the image {name} needs `docker` or `podman` on PATH")
    raise UpperError(f"the image {name} is not here, and upper pulls none. Pull or build it ({'; '.join(complaints)})")


@contextmanager
def started(image: Image, layout: Layout, entrypoint: Sequence[str], env: Mapping[str, str]) -> Iterator[Container]:
    """Keep a container running for the length of the block."""
    program, *arguments = entrypoint or _IDLE
    with reserved_name(image.program) as name:
        run = ["run", "--detach", "--pull", "never", "--name", name, *layout.arguments()]
        for alias in layout.aliases.values():
            run += ["--workdir", alias]
        for variable, value in env.items():
            run += ["--env", f"{variable}={value}"]
        try:
            done = _ask(image.program, [*run, "--entrypoint", program, image.id, *arguments], _START_SECONDS)
            if done.exit_code:
                raise UpperError(f"the container did not start: {_complaint(done)}")
            container = Container(image, name, layout)
            if not container.has_program("sh"):
                raise UpperError(
                    "the container runs no commands: its image needs `sh`, and its entrypoint must not end"
                )
            yield container
        finally:
            _remove(image.program, name)


@contextmanager
def reserved_name(program: str) -> Iterator[str]:
    """Yield the name for a container that is removed if upper is killed.

    A scratch folder of the same name tells a later upper whether the container's owner still lives.
    """
    with scratch_dir(f"{Path(program).name}-") as folder, guard_with_command(_removal(program, folder.name)):
        yield folder.name


def remove_container_of(folder: Path) -> None:
    """Remove the container whose name this abandoned scratch folder reserved, if it reserved one."""
    for name in _PROGRAMS:
        program = shutil.which(name)
        if program and folder.name.startswith(f"{SCRATCH_PREFIX}{name}-"):
            _remove(program, folder.name)


def machine_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that describe a machine. `docker` needs those of this one, and a container its own."""
    variables = {}
    for name, value in without_secrets(env).items():
        if name == "PATH" or value.startswith("/") or name.startswith(_CLIENT_SETTINGS):
            variables[name] = value
    return variables


def _installed_programs() -> list[str]:
    chosen = os.environ.get(PROGRAM_VARIABLE)
    if chosen and chosen not in _PROGRAMS:
        raise UpperError(f"{PROGRAM_VARIABLE} takes docker or podman, not {chosen!r}")
    paths = []
    for name in _PROGRAMS:
        path = shutil.which(name)
        if path and chosen in (name, "", None):
            paths.append(os.path.abspath(path))
    return paths


def _launcher(argv: Sequence[str], image: Image, layout: Layout, container: str | None) -> list[str]:
    host = machine_variables(os.environ)
    plan = {"image": asdict(image), "layout": asdict(layout), "container": container, "host": host}
    program, *arguments = argv
    if program == sys.executable:
        program = "python3"
    return [*own_program("upper.system.container_command"), json.dumps(plan), program, *arguments]


def _mount(source: str, target: str, *options: str) -> list[str]:
    # The value is read as a line of CSV, and a path may hold a comma.
    fields = []
    for text in ("type=bind", f"source={source}", f"target={target}", *options):
        fields.append('"' + text.replace('"', '""') + '"')
    return ["--mount", ",".join(fields)]


def _removal(program: str, name: str) -> list[str]:
    # podman would first wait ten seconds for the container to stop by itself.
    script = '"$1" kill "$2"; "$1" rm --force --volumes "$2"'
    return ["/bin/sh", "-c", script, "sh", program, name]


def _remove(program: str, name: str) -> None:
    """Neither a request to stop nor a second Ctrl-C may cut this short."""
    with suppress(OSError, subprocess.TimeoutExpired):
        removal = _removal(program, name)
        subprocess.run(removal, capture_output=True, timeout=_ASK_SECONDS, start_new_session=True, check=False)


def _ask(program: str, arguments: Sequence[str], seconds: float = _ASK_SECONDS) -> Finished:
    try:
        return run_process([program, *arguments], cwd=Path("/"), env=os.environ, timeout=seconds)
    except OSError as error:
        raise UpperError(f"{program} cannot start: {error.strerror}") from error


def _complaint(done: Finished) -> str:
    if done.timed_out:
        return "it did not answer in time"
    return clip(redact(done.stderr or done.stdout).strip(), 600)
