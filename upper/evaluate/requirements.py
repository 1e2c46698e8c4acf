"""A cached Python environment for a skill's requirements.txt."""

import hashlib
import importlib.util
import json
import os
import posixpath
import re
import shutil
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from upper.evaluate.faults import TrialFault
from upper.skill.snapshot import Snapshot
from upper.system.container import CONTAINER_PACKAGES
from upper.system.events import activity, warn
from upper.system.files import environments_dir, remove_tree, scratch_dir
from upper.system.process import run_process
from upper.system.sandbox import confine, sandbox_image
from upper.system.secrets import redact, without_secrets
from upper.system.stop import pause
from upper.system.text import clip

REQUIREMENTS = "requirements.txt"
_READY = "ready"
_INSTALL_SECONDS = 900
_REMEMBER_FAILURE_SECONDS = 60
_SITE_FOLDERS = "import json, sys; print(json.dumps([p for p in sys.path if p.endswith('-packages')]))"
_INCLUDE = re.compile(r"""(?m)^\s*(?:-[rc]|--requirement|--constraint)[= \t]*["']?([^"'\n]+?)["']?\s*(?:\s#.*)?$""")
_failures: dict[Path, tuple[float, str]] = {}


def python_on(env: Mapping[str, str]) -> str:
    return shutil.which("python3", path=env.get("PATH")) or sys.executable


def with_requirements(env: Mapping[str, str], skills: Sequence[Snapshot], extra: Sequence[str] = ()) -> dict[str, str]:
    """`env`, with a Python first on PATH that has these skills' requirements on top of the user's own packages."""
    wanting = [files for files in skills if _listed(files)]
    if not wanting and not extra:
        return dict(env)
    python = python_on(env)
    inputs = [_inputs(files).digest for files in wanting]
    image = sandbox_image()
    if image:
        inputs.append(image.id)
    key = hashlib.sha256(repr((python, os.path.realpath(python), inputs, extra)).encode()).hexdigest()[:16]
    folder = environments_dir() / key
    if not (folder / _READY).exists():
        _build_once(folder, python, wanting, extra)
    return {**env, "VIRTUAL_ENV": str(folder), "PATH": f"{folder / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"}


def _listed(files: Snapshot) -> bool:
    lines = (files.text(REQUIREMENTS) or "").splitlines()
    return any(line.strip() and not line.lstrip().startswith("#") for line in lines)


def _inputs(files: Snapshot) -> Snapshot:
    """requirements.txt, the lists that it includes at any depth, and the files or folders that those name."""
    lists, named = [REQUIREMENTS], set[str]()
    for name in lists:
        text, folder = files.text(name) or "", posixpath.dirname(name)
        included = (posixpath.normpath(posixpath.join(folder, path)) for path in _INCLUDE.findall(text))
        lists += [path for path in included if path not in lists]
        # pip reads some paths from the list's own folder, and others from the working one.
        words = re.findall(r"[^\s=\[]+", text)
        named |= {posixpath.normpath(posixpath.join(base, word)) for word in words for base in ("", folder)}
    folders = tuple(f"{path}/" for path in named)
    return files.select(lambda path: "." in named or path in lists or path in named or path.startswith(folders))


def _build_once(folder: Path, python: str, skills: Sequence[Snapshot], extra: Sequence[str]) -> None:
    from filelock import FileLock, Timeout

    folder.parent.mkdir(parents=True, exist_ok=True)
    while not (folder / _READY).exists():
        try:
            with FileLock(folder.with_suffix(".lock"), timeout=0):
                until, message = _failures.get(folder, (0.0, ""))
                if time.monotonic() < until:
                    raise TrialFault("setup", message)
                if not (folder / _READY).exists():
                    _build(folder, python, skills, extra)
        except Timeout:
            pause(0.2)


def _build(folder: Path, python: str, skills: Sequence[Snapshot], extra: Sequence[str]) -> None:
    remove_tree(folder)
    own = str(folder / "bin" / "python")
    try:
        with activity(f"Installing {REQUIREMENTS}"), scratch_dir() as scratch:
            _run([python, "-m", "venv", "--without-pip", str(folder)], scratch)
            # A custom engine that starts `python3` must still find the packages that the user installed for it.
            inherited = json.loads(_run([python, "-c", _SITE_FOLDERS], scratch))
            lines = "".join(f"import site; site.addsitedir({path!r})\n" for path in inherited)
            (next(folder.glob("lib/*/site-packages")) / "_inherited.pth").write_text(lines, encoding="utf-8")
            install = _installer(own, scratch)
            for number, files in enumerate(skills):
                files.with_text(REQUIREMENTS, files.text(REQUIREMENTS) or "").write(scratch / str(number))
                _run([*install, "-r", REQUIREMENTS], scratch / str(number))
            if extra:
                _run([*install, *extra], scratch)
            if sandbox_image():
                _install_for_container(folder / CONTAINER_PACKAGES, scratch, len(skills), extra)
    except TrialFault as error:
        _failures[folder] = (time.monotonic() + _REMEMBER_FAILURE_SECONDS, str(error))
        raise
    (folder / _READY).touch()


def _install_for_container(target: Path, scratch: Path, skills: int, extra: Sequence[str]) -> None:
    """Install the packages again with the sandbox image's Python, which cannot load those built for this machine."""
    target.mkdir()
    pip = ["python3", "-m", "pip", "install", "--quiet", "--no-input", "--upgrade", "--target", str(target)]
    install = confine(pip, writable=[target, scratch])
    try:
        for number in range(skills):
            _run([*install, "-r", REQUIREMENTS], scratch / str(number))
        if extra:
            _run([*install, *extra], scratch)
    except TrialFault as error:
        warn(f"Confined commands may lack packages. In the sandbox's image, {error}")


def _installer(python: str, scratch: Path) -> list[str]:
    quietly = ["install", "--quiet", "--no-input", "--disable-pip-version-check"]
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "--python", python, *quietly]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--quiet", "--python", python]
    _run([python, "-m", "ensurepip"], scratch)
    return [python, "-m", "pip", *quietly]


def _run(argv: Sequence[str], folder: Path) -> str:
    index_settings = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "UV_"))}
    proxies = {name: value for name, value in os.environ.items() if name.upper().endswith("_PROXY")}
    env = {**without_secrets(os.environ), **index_settings, **proxies}
    done = run_process(argv, cwd=folder, env=env, timeout=_INSTALL_SECONDS)
    if done.exit_code or done.timed_out:
        detail = "it timed out" if done.timed_out else clip(redact(done.stderr or done.stdout).strip(), 1500)
        raise TrialFault("setup", f"the packages of {REQUIREMENTS} could not be installed: {detail}")
    return done.stdout
