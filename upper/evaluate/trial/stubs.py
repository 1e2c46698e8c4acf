"""Stand-in commands: a case's files in `.stubs/` shadow the programs of the same names."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

STUBS = ".stubs"
_ZSH_FILES = (".zshenv", ".zlogin")


def with_stubs(env: Mapping[str, str], workspace: Path, scratch: Path) -> dict[str, str]:
    """`env` for a prepared workspace. `scratch` is a folder outside it that lasts as long."""
    folder = workspace / STUBS
    if folder.is_symlink() or not folder.is_dir():
        return dict(env)
    for path in folder.iterdir():
        if path.is_file() and not path.is_symlink() and path.read_bytes().startswith(b"#!"):
            path.chmod(0o755)
    # Agents start login shells, whose profiles put the system's folders first again.
    startup = scratch / "stub-startup"
    startup.mkdir(parents=True, exist_ok=True)
    for name in _ZSH_FILES:
        (startup / name).write_text(f'export PATH={shlex.quote(str(folder))}:"$PATH"\n', encoding="utf-8")
    return {
        **env,
        "PATH": f"{folder}{os.pathsep}{env.get('PATH', os.defpath)}",
        "BASH_ENV": str(startup / _ZSH_FILES[0]),
        "ZDOTDIR": str(startup),
    }
