"""The files outside a skill's folder that it uses: those that it links to, and its plugin's."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from upper.results.state import SELF_IGNORE
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import LITTER, File, Snapshot
from upper.system.events import warn

PLUGIN_ROOT = "${CLAUDE_PLUGIN_ROOT}"
_MAX_BYTES = 32 * 2**20
_MAX_FILES = 2000
_SCRIPTS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb")
_UPWARD_PATH = re.compile(r"(?<![\w.])(?:\.\./)+[\w@+-][\w@+./-]*")
_NEARBY_PATH = re.compile(r"(?<![\w./:-])(?:\./)?[\w@+-][\w@+./-]*\.[A-Za-z]\w*")
_LEFT_OUT = LITTER | {"node_modules", "evals", "evals.json"}
_PLUGIN_FOLDER = ".claude-plugin"


@dataclass(frozen=True)
class Surroundings:
    linked: Snapshot = field(default_factory=Snapshot)
    """By their paths from the skill's folder, which all start with `../`."""
    plugin: Snapshot = field(default_factory=Snapshot)
    """By their paths from the plugin's root, without the skill's own files."""
    place_in_plugin: str = ""
    """The skill's folder, from the plugin's root. Empty if the skill uses no plugin's files."""

    @property
    def identity(self) -> tuple[object, ...]:
        """For a fingerprint. Empty for a skill that keeps to its own folder."""
        if not self.linked and not self.place_in_plugin:
            return ()
        return self.linked, self.plugin, self.place_in_plugin


def read_surroundings(home: Path, files: Snapshot, is_of_suite: Callable[[str], bool]) -> Surroundings:
    """`files` are the skill's own, and `is_of_suite` tells the suite's files by their paths from `home`."""
    home = home.resolve()
    reader = _Reader(home, is_of_suite)
    linked = reader.linked_from(files)
    plugin = _plugin_root(home) if PLUGIN_ROOT in (files.text(SKILL_FILE) or "") else None
    if plugin is None:
        return Surroundings(linked)
    return Surroundings(linked, reader.plugin_files(plugin, files), home.relative_to(plugin).as_posix())


class _Reader:
    """Reads from the skill's repository, and leaves out evals, results, and hidden files such as `.env`."""

    def __init__(self, home: Path, is_of_suite: Callable[[str], bool]) -> None:
        self._home = home
        self._top = _repository_of(home)
        self._is_of_suite = is_of_suite
        self._bytes = 0
        self._files = 0

    def linked_from(self, files: Snapshot) -> Snapshot:
        wanted: list[Path] = []
        for name in files:
            if name.endswith((".md", *_SCRIPTS)) and "node_modules/" not in name:
                for path in _UPWARD_PATH.findall(files.text(name) or ""):
                    # Authors write paths from the file and from the skill's folder, and agents follow both.
                    wanted += [_joined(self._home / posixpath.dirname(name), path), _joined(self._home, path)]
        found: dict[str, File] = {}
        seen: set[Path] = set()
        # The list grows while it is read, as pages lead to others.
        for target in wanted:
            if target in seen or self._home.is_relative_to(target):
                continue
            seen.add(target)
            for path in self._files_at(target):
                name = os.path.relpath(path, self._home)
                if name not in found and (file := self._read(path)):
                    found[name] = file
                    wanted += _used_by(path, file)
        return Snapshot(found)

    def plugin_files(self, root: Path, own: Snapshot) -> Snapshot:
        """The whole plugin, as its scripts may use any part of it. What the skill names comes first."""
        named = re.findall(rf"{re.escape(PLUGIN_ROOT)}/([\w@+./-]+)", own.text(SKILL_FILE) or "")
        found: dict[str, File] = {}
        for target in [*(_joined(root, path) for path in named), root]:
            for path in self._files_at(target) if target.is_relative_to(root) else ():
                name = path.relative_to(root).as_posix()
                if name not in found and (file := self._read(path)):
                    found[name] = file
        return Snapshot(found)

    def _files_at(self, target: Path) -> Iterator[Path]:
        if not target.is_relative_to(self._top) or target.is_relative_to(self._home):
            return
        above = [folder for folder in target.parents if not self._home.is_relative_to(folder)]
        if any(map(self._is_left_out, above)) or (self._is_left_out(target) and target not in self._home.parents):
            return
        if os.path.isfile(target):
            yield target
        for parent, folders, names in os.walk(target):
            folders[:] = sorted(name for name in folders if not self._is_left_out(Path(parent, name)))
            yield from (Path(parent, name) for name in sorted(names) if not self._is_left_out(Path(parent, name)))

    def _is_left_out(self, path: Path) -> bool:
        name = path.name
        if name in _LEFT_OUT or name.endswith("-workspace") or (name.startswith(".") and name != _PLUGIN_FOLDER):
            return True
        if path == self._home or self._is_of_suite(os.path.relpath(path, self._home)):
            return True
        marker = path / ".gitignore"
        return os.path.isfile(marker) and marker.read_bytes() == SELF_IGNORE

    def _read(self, path: Path) -> File | None:
        real = Path(os.path.realpath(path))
        if not os.path.isfile(real) or not os.access(real, os.R_OK):
            return None
        # A link must not lead to what may not be read under its own name.
        if real != path and real not in self._files_at(real):
            return None
        size = real.stat().st_size
        if self._bytes + size > _MAX_BYTES or self._files >= _MAX_FILES:
            limit = f"{_MAX_BYTES >> 20} MiB and {_MAX_FILES} files"
            warn(f"Trials of {self._home.name} lack some files from outside its folder: the limit is {limit}.")
            return None
        self._bytes += size
        self._files += 1
        return File.read(real)


def _joined(folder: Path, written: str) -> Path:
    """Without the full stop of a sentence that ends in the path."""
    return Path(os.path.normpath(folder / written.rstrip(".")))


def _used_by(path: Path, file: File) -> list[Path]:
    """What a file outside the skill needs in its turn: a page its links, and a script the files beside it."""
    if path.suffix in _SCRIPTS:
        return [path.parent]
    if path.suffix != ".md":
        return []
    text = file.text or ""
    return [_joined(path.parent, written) for written in (*_UPWARD_PATH.findall(text), *_NEARBY_PATH.findall(text))]


def _repository_of(home: Path) -> Path:
    """The top of the skill's repository or plugin. Failing those, the folder that holds its collection of skills."""
    for folder in (home, *home.parents):
        if os.path.lexists(folder / ".git") and folder != Path.home():
            return folder
    if plugin := _plugin_root(home):
        return plugin
    if home.parent.name == "skills":
        return home.parent.parent
    return home.parent


def _plugin_root(home: Path) -> Path | None:
    for folder in (home, *home.parents):
        if os.path.isfile(folder / _PLUGIN_FOLDER / "plugin.json"):
            return folder
        if os.path.isfile(marketplace := folder / _PLUGIN_FOLDER / "marketplace.json"):
            holding = [source for source in _plugins_of(marketplace) if home.is_relative_to(source)]
            inside = [source for source in holding if source.is_relative_to(folder)]
            return max(inside, key=lambda source: len(source.parts), default=folder)
    return None


def _plugins_of(marketplace: Path) -> list[Path]:
    """A plugin that a marketplace describes needs no manifest of its own."""
    try:
        sources = [plugin["source"] for plugin in json.loads(marketplace.read_bytes())["plugins"]]
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return [_joined(marketplace.parents[1], source) for source in sources if isinstance(source, str)]
