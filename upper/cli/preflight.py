"""What a host agent's sandbox forbids, and the permission to ask for. Nothing is contacted or left behind."""

import os
import socket
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from upper.cli.doctor_checks import Finding
from upper.cli.host_sandbox import kills_background_work
from upper.engines.registry import PROGRAMS, canonical_name, default_engine
from upper.repair.git.repository import Repository
from upper.results.state import state_dir
from upper.skill.find import SkillLocation, find_skill
from upper.suite.load import load_suite
from upper.system.agents import AGENTS
from upper.system.errors import UpperError
from upper.system.git import GitError

_ASK_FOR_NETWORK = (
    "Ask for network access, or to run upper outside the sandbox "
    "(Codex: escalated permissions, or sandbox_workspace_write.network_access = true)"
)


def preflight(skill: Path | None, state: Path | None, named: Sequence[str]) -> Iterator[Finding]:
    try:
        location = find_skill(skill)
    except UpperError:
        return
    engines = [canonical_name(name) for name in named] or [_engine_of(location)]
    yield from (_temporary_folder(), _state_folder(location, state), *_repository(location))
    yield from (_network(engines), *(found for engine in engines for found in _login(engine)), _background())


def _engine_of(location: SkillLocation) -> str:
    try:
        config = load_suite(location.root, location.suite_file).settings.engine
    except UpperError:
        config = None
    if config and config.custom:
        return "custom"
    return canonical_name(config.name) if config else default_engine()


def _is_writable(folder: Path) -> bool:
    """Tried for real, since a sandbox can forbid what the modes allow."""
    try:
        with tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.parents) if os.path.lexists(path))):
            return True
    except OSError:
        return False


def _temporary_folder() -> Finding:
    try:
        folder = Path(tempfile.gettempdir())
    except OSError:
        folder = None
    # Python's last resort is the current folder, where a trial would find the user's files.
    if folder and folder != Path.cwd() and _is_writable(folder):
        return Finding("temporary folder", "ok", str(folder))
    detail = "none can be written, and trials and drafts need one. Ask for write access to /tmp, or set TMPDIR"
    return Finding("temporary folder", "missing", detail)


def _state_folder(location: SkillLocation, override: Path | None) -> Finding:
    if _is_writable(folder := state_dir(location.root, override)):
        return Finding("state folder", "ok", str(folder))
    detail = f"{folder} cannot be written. Ask for write access to it, or give every command the same --state-dir"
    return Finding("state folder", "missing", detail)


def _repository(location: SkillLocation) -> Iterator[Finding]:
    try:
        repository = Repository.around(location.root)
    except GitError as error:
        yield Finding("repository", "missing", " ".join(error.message.split()))
        return
    except (UpperError, OSError):
        return  # The check of git itself says why.
    if repository is None:
        yield Finding("repository", "ok", "none, so the branch goes in a private one in the state folder")
    elif repository.is_writable():
        yield Finding("repository", "ok", str(repository.top))
    else:
        detail = "cannot be written, so the branch goes in a private repository; `upper apply` works all the same"
        yield Finding("repository", "optional", f"{repository.common_dir} {detail}")


def _network(engines: Sequence[str]) -> Finding:
    if not _network_is_forbidden():
        return Finding("network", "ok", "no sandbox is seen to forbid it; nothing was contacted")
    if engine := next((name for name in engines if name in (*PROGRAMS, "builtin", "prompt")), None):
        detail = f"a sandbox forbids it, and the engine {engine} has to reach its model. {_ASK_FOR_NETWORK}"
        return Finding("network", "missing", detail)
    detail = f"a sandbox forbids it. If the engine, a judge or the fixer calls a model: {_ASK_FOR_NETWORK}"
    return Finding("network", "optional", detail)


def _network_is_forbidden() -> bool:
    try:
        socket.socket().close()
    except PermissionError:
        return True
    return os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED") == "1"


def _login(engine: str) -> Iterator[Finding]:
    """Trials get a settings folder of their own. Only a renewed login is written to the user's."""
    if engine in AGENTS and (home := AGENTS[engine].home.path).is_dir():
        if _is_writable(home):
            yield Finding("engine's home", "ok", str(home))
        else:
            detail = "cannot be written, so a renewed login would be lost. Unless a key is set, ask for write access"
            yield Finding("engine's home", "optional", f"{home} {detail}")


def _background() -> Finding:
    if kills_background_work():
        detail = "this sandbox ends all that a command started. Leave out --detach; repeat a `try` with --max-minutes"
        return Finding("background", "optional", detail)
    return Finding("background", "ok", "--detach can be used")
