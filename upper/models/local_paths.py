"""Take this machine's paths out of a recording, and put another run's paths back in."""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from upper.system.bundled import bundled

_SEGMENT = r"/[\w@+-]+(?:\.[\w@+-]+)*|/\.[\w.@+-]*\w"
_END = r"(?![\w@+-]|\.\w)"
_START = r"(?<![\w.-])"
_PLACEHOLDER = r"/UPPER_(?:CWD|HOME|PYTHON|PACKAGE|TMP_\d+)\b"
_SCRUBBED_PATH = re.compile(rf"{_PLACEHOLDER}(?:{_SEGMENT})*")


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """`change` applied to every string in nested lists and dicts."""
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


class LocalPaths:
    """For one call. Temporary folders are numbered as they come, so a conversation keeps its numbers as it grows."""

    def __init__(self) -> None:
        self._temporary = {tempfile.gettempdir(), os.path.realpath(tempfile.gettempdir())}
        named = {"PACKAGE": bundled(""), "PYTHON": Path(sys.prefix), "HOME": Path.home(), "CWD": Path.cwd()}
        self._names = {
            spelling: f"/UPPER_{name}"
            for name, path in named.items()
            for spelling in (str(path), os.path.realpath(path))
            if spelling not in ("/", "/usr", "/usr/local", *self._temporary)
        }
        fixed = [re.escape(path) for path in sorted(self._names, key=len, reverse=True)]
        # Only folders count: a lone /tmp/out.txt is the model's own choice.
        folders = [rf"{re.escape(root)}/(?:upper-[\w-]+|[\w.@+-]+(?=/))" for root in self._temporary]
        self._pattern = re.compile(rf"{_START}(?:{'|'.join([*fixed, *folders])}){_END}")
        self._count = 0

    def scrub(self, text: str) -> str:
        return self._pattern.sub(self._name, text)

    def restorer(self, recorded: str, live: str) -> Callable[[str], str]:
        """Turns a recorded reply's paths into this run's. Both requests are given scrubbed.

        The skill may now lie elsewhere or deeper, so paths are paired by how they end.
        """
        real = {name: path for path, name in self._names.items()}
        present = list(dict.fromkeys(_SCRUBBED_PATH.findall(live)))
        moved = dict(filter(None, (_moved(path, present) for path in _SCRUBBED_PATH.findall(recorded))))

        def restore(found: re.Match[str]) -> str:
            path = found[0]
            prefix = max((old for old in moved if f"{path}/".startswith(f"{old}/")), key=len, default=None)
            path = moved[prefix] + path[len(prefix) :] if prefix else path
            return re.sub(_PLACEHOLDER, lambda name: real.get(name[0], tempfile.gettempdir()), path)

        return lambda text: _SCRUBBED_PATH.sub(restore, text)

    def _name(self, found: re.Match[str]) -> str:
        if found[0] not in self._names:
            self._count += 1
            self._names[found[0]] = f"/UPPER_TMP_{self._count}"
        return self._names[found[0]]


def _moved(path: str, present: list[str]) -> tuple[str, str] | None:
    """The start of `path`, and the start of the present path that ends most like it."""
    if path in present:
        return path, path
    parts = path.split("/")
    for shared in range(len(parts) - 2, 0, -1):
        ending = "/" + "/".join(parts[-shared:])
        if match := next((other for other in present if other.endswith(ending) and other != ending), None):
            return path.removesuffix(ending), match.removesuffix(ending)
    return None
