"""Find a verification skill's script, and what runs it."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from upper.skill.manifest import MANIFEST_FILE, entry_point
from upper.skill.snapshot import File, Snapshot
from upper.system.errors import UpperError
from upper.system.files import inside
from upper.system.process import run_process

_INTERPRETERS = {".js": "node", ".mjs": "node", ".cjs": "node", ".sh": "bash", ".rb": "ruby"}
_IMPORT = re.compile(rb"^[ \t]*(?:import[ \t]+(\w+)|from[ \t]+(\w+)[\w.]*[ \t]+import\b)", re.MULTILINE)
_COUNT_MISSING = "import importlib.util as u, sys; sys.exit(sum(not u.find_spec(n) for n in sys.argv[1:]))"


def find_entry(root: Path) -> Path:
    """The manifest's, else the only `scripts/verify*`."""
    manifest = root / MANIFEST_FILE
    if manifest.is_file() and (named := entry_point(Snapshot({MANIFEST_FILE: File(manifest.read_bytes())}))):
        if (path := inside(root, named)) is None or not path.is_file():
            raise UpperError(f"the entrypoint {named!r} is not a file inside the skill", manifest)
        return path
    found = sorted(path for path in root.glob("scripts/verify*") if path.is_file())
    if len(found) != 1:
        what = f"several scripts match ({', '.join(path.name for path in found)})" if found else "nothing matches"
        raise UpperError(f"{what} scripts/verify*; name the script as `entrypoint` in {MANIFEST_FILE}", root)
    return found[0]


def command_for(script: Path, env: Mapping[str, str]) -> list[str]:
    if script.suffix == ".py":
        return [_python_for(script, env), str(script)]
    if os.access(script, os.X_OK) and script.read_bytes().startswith((b"#!", b"\x7fELF")):
        return [str(script)]
    return [_INTERPRETERS[script.suffix], str(script)] if script.suffix in _INTERPRETERS else [str(script)]


def _python_for(script: Path, env: Mapping[str, str]) -> str:
    """The one on PATH, unless upper's own has more of what the scripts import."""
    on_path = shutil.which("python3", path=env.get("PATH"))
    if not on_path or Path(on_path).parent == Path(sys.executable).parent:
        return sys.executable
    sources = list(script.parent.glob("*.py"))
    names = {b"".join(match).decode() for path in sources for match in _IMPORT.findall(path.read_bytes())}
    wanted = sorted(names - sys.stdlib_module_names - {path.stem for path in script.parent.iterdir()})

    def missing(python: str) -> int:
        argv = [python, "-c", _COUNT_MISSING, *wanted]
        return abs(run_process(argv, cwd=Path(script.anchor), env=env, timeout=30).exit_code)

    return min(on_path, sys.executable, key=missing) if wanted else on_path
