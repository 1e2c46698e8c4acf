"""Keep a trial apart from the user's own skills, instructions and files."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from upper.engines.home import with_home
from upper.engines.mcp_servers import MOCK_SERVER
from upper.engines.protocol import Job
from upper.models.agents.setup import Setup
from upper.system.events import warn
from upper.system.sandbox import confine, sandbox_image


def in_container(job: Job) -> bool:
    """Tell whether the job's commands run in a container: the suite's own, or the sandbox."""
    return bool(job.container or (job.sandbox and sandbox_image()))


def workspace_as_seen(job: Job) -> Path:
    """Return the agent's working folder, as the agent's own commands see it."""
    if job.container:
        return job.container.layout.inside(job.workspace)
    return job.workspace


def path_on_host(job: Job, path: str) -> str:
    """Return this machine's path for one that the agent named."""
    if job.container:
        return job.container.layout.outside(path)
    return path


def agent_program(name: str, job: Job) -> str:
    """Return what starts an agent CLI. Raises FileNotFoundError if it is not installed."""
    if job.container and not job.container.has_program(name):
        raise FileNotFoundError("the image lacks the program; add it there, or in environment.setup_steps")
    if in_container(job):
        return name
    program = shutil.which(name)
    if not program:
        raise FileNotFoundError("the program is not on PATH")
    if job.sandbox:
        return os.path.realpath(program)
    return os.path.abspath(program)


def trial_environment(job: Job) -> dict[str, str]:
    # OpenCode believes $PWD over its real working folder.
    env = {**job.env, "PWD": str(job.workspace)}
    # The sandbox has a temporary folder of its own, and Qwen Code does not start without a home.
    hidden = job.sandbox and Path(env.get("HOME", "")).is_relative_to(tempfile.gettempdir())
    return with_home(env, job.scratch / "home") if job.temporary_home or hidden else env


def warn_of_parent_folders(job: Job, names: Iterable[str]) -> None:
    warn_of_leaks(job, [folder / name for folder in job.workspace.parents for name in names])


def warn_of_leaks(job: Job, paths: Iterable[Path]) -> None:
    if in_container(job):
        return
    for path in paths:
        if os.path.isfile(path) or (os.path.isdir(path) and os.access(path, os.R_OK) and os.listdir(path)):
            warn(f"{job.config.name} may read {path} in every trial, which can change the results. Move it to be sure.")


def confined(argv: Sequence[str], job: Job, setup: Setup) -> list[str]:
    """The network stays open, since the agent has to reach its model."""
    if job.container:
        if not job.network:
            warn(
                f"environment.network_policy is deny_all, so {job.config.name} cannot reach a model outside its image."
            )
        return job.container.command(argv)
    if not job.sandbox:
        return list(argv)
    if not job.network:
        warn(f"{job.config.name} needs the network for its model, so the sandbox does not cut it off.")
    if in_container(job):
        # The image has its own copy of the agent, and gets none of the user's logins.
        return confine(argv, writable=[job.workspace, job.scratch], readable=[MOCK_SERVER])
    programs = [argv[0], shutil.which("node", path=setup.env.get("PATH"))]
    readable = [MOCK_SERVER, *(_installation(Path(program)) for program in programs if program)]
    return confine(argv, writable=[job.workspace, job.scratch, *setup.shared], readable=readable, hidden=job.hidden)


def confined_command(argv: Sequence[str], job: Job, env: Mapping[str, str], prompts: Sequence[str] = ()) -> list[str]:
    """A command that the suite spells out may read the files that it names. A path in a prompt opens nothing."""
    if job.container:
        return job.container.command(argv)
    if not job.sandbox:
        return list(argv)
    named = [shutil.which(argv[0], path=env.get("PATH")) or argv[0], *argv[1:]]
    if in_container(job) and not _is_script(named[0]):
        # A compiled program of this machine may not run in the image.
        named = named[1:]
    # A link cannot be mounted over, and one that is hidden is of no use without its target.
    files = [
        Path(word).resolve() for word in named if os.path.isabs(word) and os.path.isfile(word) and word not in prompts
    ]
    return confine(argv, writable=[job.workspace, job.scratch], readable=files, hidden=job.hidden, network=job.network)


def _is_script(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False


def _installation(program: Path) -> Path:
    """What a program needs to start, which may lie in a folder that the sandbox hides."""
    real = program.resolve()
    return next((folder for folder in reversed(real.parents) if folder.name == "node_modules"), real)
