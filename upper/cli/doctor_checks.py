"""What `upper doctor` looks at. Keys are reported by where they are set, never by value."""

import importlib.util
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from upper.engines.registry import PROGRAMS, check_engine, default_engine, host_agents, install_command_for
from upper.models.credentials import variable
from upper.models.embedded import has_runtime
from upper.models.extras import install_command
from upper.models.select import DEFAULT_MODELS, EMBEDDED_MODEL, find_fixer, open_model, provider_credentials
from upper.skill.find import SkillLocation, find_skill
from upper.skill.model import Skill
from upper.skill.programs import programs_needed
from upper.skill.read import read_skill
from upper.skill.snapshot import Snapshot
from upper.suite.load import NoSuite, how_to_get_a_suite, load_suite
from upper.system.errors import UpperError
from upper.system.git import Git
from upper.system.sandbox import DEFAULT_IMAGE, bubblewrap, sandbox_image
from upper.system.text import plural

_MAY_FAIL = "a case may fail for that"
_INSTALLERS = {
    "brew": "brew install",
    "apt-get": "sudo apt-get install",
    "dnf": "sudo dnf install",
    "pacman": "sudo pacman -S",
    "zypper": "sudo zypper install",
    "apk": "sudo apk add",
}


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "optional", "missing"]
    detail: str
    remedy: str | None = None
    """A command."""

    @property
    def may_fail_cases(self) -> bool:
        return self.detail.endswith(_MAY_FAIL)


def examine(skill: Path | None, fixer: str | None) -> list[Finding]:
    return [_git(), *_models(fixer), *_agents(), _sandbox(), *_extras(), *_skill(skill)]


def _system_package(package: str) -> str | None:
    return next((f"{command} {package}" for program, command in _INSTALLERS.items() if shutil.which(program)), None)


def _git() -> Finding:
    if not shutil.which("git"):
        return Finding("git", "missing", "not on PATH; repairs are made on a Git branch", _system_package("git"))
    return Finding("git", "ok", Git(Path.cwd()).maybe("--version") or "found")


def _models(named: str | None) -> Iterator[Finding]:
    try:
        keys = [_key(provider) for provider in DEFAULT_MODELS]
    except UpperError as error:
        yield Finding("settings", "missing", str(error))
        return
    yield _fixer(named)
    yield from keys


def _fixer(named: str | None) -> Finding:
    found = (named, "named") if named else find_fixer()
    if not found and (hosts := host_agents()):
        detail = f"none, but {hosts[0]} can write the patches, with `draft` and `try`. "
        return Finding("fixer", "optional", detail + "`fix`, `add-evals`, `builtin` and model judges need a model")
    if not found:
        detail = "no key and no `claude` or `codex`. Set a key, or use the small embedded model:"
        return Finding("fixer", "missing", detail, f"export UPPER_FIXER={EMBEDDED_MODEL}")
    try:
        open_model(found[0])
    except UpperError as error:
        return Finding("fixer", "missing", str(error))
    return Finding("fixer", "ok", f"{found[0]} ({found[1]}; not called)")


def _key(provider: str) -> Finding:
    credentials, name = provider_credentials(provider), f"{provider} key"
    server = (
        f"; {variable(provider, 'BASE_URL')} or the credentials file names a server" if credentials.base_url else ""
    )
    if credentials.api_key:
        return Finding(name, "ok", f"from {credentials.key_source}{server}")
    return Finding(name, "optional", f"not set{server}", f"export {variable(provider, 'API_KEY')}=...")


def _agents() -> Iterator[Finding]:
    for engine, program in PROGRAMS.items():
        if path := shutil.which(program):
            yield Finding(engine, "ok", path)
        else:
            yield Finding(engine, "optional", f"`{program}` is not on PATH", install_command_for(engine))
    yield Finding("default engine", "ok", f"{default_engine()}, for a suite that names none")


def _sandbox() -> Finding:
    if program := bubblewrap():
        return Finding("bubblewrap", "ok", program)
    image = sandbox_image()
    if image:
        return Finding("bubblewrap", "ok", f"not needed, since {image.program} confines commands in a container")
    cost = f"commands that a model writes run unconfined, unless docker or podman has the image {DEFAULT_IMAGE}"
    if sys.platform != "linux":
        return Finding("bubblewrap", "optional", f"exists only on Linux; {cost}")
    if shutil.which("bwrap"):
        return Finding("bubblewrap", "optional", f"cannot start, as user namespaces are not allowed here; {cost}")
    return Finding("bubblewrap", "optional", f"not installed; {cost}", _system_package("bubblewrap"))


def _extras() -> Iterator[Finding]:
    extras = [
        ("local", has_runtime(), "the embedded model and `upper demo`"),
        ("dask", importlib.util.find_spec("distributed") is not None, "--scheduler"),
    ]
    for extra, present, use in extras:
        if present:
            yield Finding(f"{extra} extra", "ok", f"installed, for {use}")
        else:
            yield Finding(f"{extra} extra", "optional", f"not installed; needed for {use}", install_command(extra))


def _skill(path: Path | None) -> Iterator[Finding]:
    try:
        location = find_skill(path)
    except UpperError as error:
        if path:
            raise
        yield Finding("skill", "optional", error.message)
        return
    argument = shlex.quote(os.path.relpath(location.root))
    try:
        skill = read_skill(location.root)
    except UpperError as error:
        yield Finding("skill", "missing", str(error))
        return
    if errors := [problem for problem in skill.problems if problem.severity == "error"]:
        yield Finding("skill", "missing", str(errors[0]), f"upper lint {argument}")
    else:
        yield Finding("skill", "ok", f"{skill.name} in {location.root}")
    yield from _programs(location, skill)
    yield from _suite(location, argument)


def _programs(location: SkillLocation, skill: Skill) -> Iterator[Finding]:
    """Those that the skill runs, unless its trials bring their own."""
    try:
        files = Snapshot.read(location.root, follow_links=True)
    except UpperError:
        return
    brought = files.text("requirements.txt") or ""
    with suppress(UpperError):
        suite = load_suite(location.root, location.suite_file)
        environment = suite.settings.environment
        if environment.image or "PATH" in environment.env:
            return
        stubs = [name for case in suite.cases for name in case.context.files if name.startswith(".stubs/")]
        brought = " ".join([brought, *stubs, *re.findall(r"\binstall\b.*", "\n".join(environment.setup_steps))])
    for program in programs_needed(skill, files):
        name = f"program {program.name}"
        if path := shutil.which(program.name):
            yield Finding(name, "ok", path)
        elif program.name in re.findall(r"[\w.+-]+", brought):
            yield Finding(name, "optional", "not on PATH, but trials get it from requirements.txt or the suite")
        elif program.certain:
            yield Finding(name, "missing", f"{program.file} needs it, and it is not on PATH. Install it")
        else:
            yield Finding(name, "optional", f"{program.file} uses it, and it is not on PATH; {_MAY_FAIL}")


def _suite(location: SkillLocation, argument: str) -> Iterator[Finding]:
    try:
        suite = load_suite(location.root, location.suite_file)
    except NoSuite:
        if host_agents():
            yield Finding("suite", "optional", f"the skill has no evals; to run any, {how_to_get_a_suite()}")
        else:
            detail = "the skill has no evals; `upper fix` with --problem, --session or --audit needs none"
            yield Finding("suite", "optional", detail, f"upper add-evals {argument}")
        return
    except UpperError as error:
        yield Finding("suite", "missing", str(error), f"upper validate {argument}")
        return
    if errors := [problem for problem in suite.problems if problem.severity == "error"]:
        yield Finding("suite", "missing", str(errors[0]), f"upper validate {argument}")
    else:
        yield Finding("suite", "ok", f"{plural(len(suite.cases), 'case')} in {suite.file}")
    if engine := suite.settings.engine:
        try:
            check_engine(engine)
        except UpperError as error:
            yield Finding("suite's engine", "missing", str(error), f"upper run {argument} --engine builtin")
        else:
            yield Finding("suite's engine", "ok", engine.name)
