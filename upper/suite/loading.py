"""One load of a suite: where its files are, which have been read, and what is wrong so far."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from upper.skill.document import Node, parse_json, parse_yaml, quote_value
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import Snapshot
from upper.system.errors import Problem, Severity, UpperError
from upper.system.text import read_text

MAX_ASSET_BYTES = 256 * 2**20
_MAX_MENDED = 50
_PROSE = re.compile(r" *(title|description): +(?=[^\s\"'|>\[{&#])")


@dataclass(frozen=True)
class Source:
    """A YAML or JSON file of the suite."""

    loading: "Loading"
    path: str
    text: str
    root: Node

    def report(self, severity: Severity, message: str, line: int | None) -> None:
        self.loading.report(severity, message, self.path, line)


class Loading:
    """Paths are from the skill root. `root` is read, while `home` is where the user keeps the skill."""

    def __init__(self, root: Path, home: Path) -> None:
        self.root = root
        self.home = home
        self.base = "."
        """Where written paths start. It is not the root only for a suite that is kept outside its skill."""
        self.problems: list[Problem] = []
        self.paths: set[str] = set()
        self._sources: dict[str, Source] = {}
        self._files: dict[str, bytes] = {}
        self._folders: dict[str, Snapshot] = {}

    def report(self, severity: Severity, message: str, path: str, line: int | None = None) -> None:
        self.problems.append(Problem(severity, message, self.shown(path), line))

    @contextmanager
    def watching(self) -> Iterator[list[Problem]]:
        """Once the block ends, the list holds the errors that were reported within it."""
        start = len(self.problems)
        errors: list[Problem] = []
        yield errors
        errors += [problem for problem in self.problems[start:] if problem.severity == "error"]

    def aside(self) -> "Loading":
        """For a look at a file whose faults are not this suite's."""
        return Loading(self.root, self.home)

    def shown(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.home, path))

    def normal(self, written: str) -> str:
        """One spelling for each path, so `./a`, `../this-skill/a` and its absolute form are all `a`."""
        path = os.path.normpath(written.replace("\\", "/"))
        return os.path.relpath(self.shown(path), self.home) if path.startswith(("..", "/")) else path

    def named(self, written: str) -> str:
        return self.normal(os.path.join(self.base, written))

    def locate(self, path: str) -> Path:
        if leaves(path):
            return Path(self.shown(path))
        here = self.root / path
        if self.root == self.home or os.path.exists(here):
            return here
        # A relative link that leaves the skill is dead in a copy of it.
        linked = any(os.path.islink(self.root / part) for part in (Path(path), *Path(path).parents[:-1]))
        return self.home / path if linked else here

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.locate(path))

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self.locate(path))

    def listing(self, folder: str, *suffixes: str) -> list[str]:
        names = sorted(os.listdir(self.locate(folder))) if self.is_folder(folder) else []
        wanted = (name for name in names if name.lower().endswith(suffixes) and not name.startswith("."))
        return [path for name in wanted if self.is_file(path := os.path.normpath(os.path.join(folder, name)))]

    def own(self, path: str) -> None:
        if path not in (".", SKILL_FILE) and not leaves(path):
            self.paths.add(path)

    @cached_property
    def instructions(self) -> str:
        try:
            return read_text(self.root / SKILL_FILE)
        except UpperError:
            return ""

    @property
    def inputs(self) -> list[str]:
        """The files that cases have named so far."""
        return list(self._files)

    def data(self, path: str) -> bytes:
        if path not in self._files:
            if self.locate(path).stat().st_size > MAX_ASSET_BYTES:
                raise UpperError(f"the file is larger than the limit of {MAX_ASSET_BYTES >> 20} MiB")
            self._files[path] = self.locate(path).read_bytes()
        return self._files[path]

    def folder(self, path: str) -> Snapshot:
        if path not in self._folders:
            self._folders[path] = Snapshot.read(self.locate(path), follow_links=True)
        return self._folders[path]

    def shared_source(self, path: str) -> Source | None:
        """For a file that many cases may name."""
        if path not in self._sources and (source := self.source(path)):
            self._sources[path] = source
        return self._sources.get(path)

    def source(self, path: str) -> Source | None:
        """None, with an error reported, if the file cannot be parsed."""
        self.own(path)
        try:
            text = read_text(self.locate(path))
            if path.lower().endswith(".json"):
                root = parse_json(text)
            else:
                text, root = _parse_leniently(text, lambda message, line: self.report("warning", message, path, line))
            if root is None:
                raise UpperError("the file is empty", line=1)
        except UpperError as error:
            self.report("error", error.message, path, error.line)
            return None
        return Source(self, path, text, root)


def leaves(path: str) -> bool:
    return path == ".." or path.startswith("../")


def is_skill_part(path: str) -> bool:
    """What a skill is made of, even where a case names it too."""
    return path.split("/")[0] in (SKILL_FILE, "references", "scripts")


def _parse_leniently(text: str, warn: Callable[[str, int], None]) -> tuple[str, Node | None]:
    """A title or description is prose that nothing checks, so a colon in it needs no quotes.

    The text comes back with those quotes, since the offsets of the nodes refer to it.
    """
    for _ in range(_MAX_MENDED):
        try:
            return text, parse_yaml(text)
        except UpperError as error:
            lines = text.split("\n")
            if (found := _prose_at(lines[: error.line or 0])) is None:
                raise
            index, match = found
            warn(f"put this {match[1]} in quotes: it is not valid YAML, so skill-up would refuse it", index + 1)
            text = "\n".join(quote_value(lines, index, match.end()))
    return text, parse_yaml(text)


def _prose_at(lines: list[str]) -> tuple[int, re.Match[str]] | None:
    """The unquoted title or description that the last of these lines belongs to."""
    for index in reversed(range(len(lines))):
        if match := _PROSE.match(lines[index]):
            within = not any(line[: match.start(1) + 1].strip() for line in lines[index + 1 :])
            return (index, match) if within and ":" in "".join(lines[index:])[match.end() :] else None
        if re.match(r"\s*[a-z_]+:( |$)", lines[index]):
            break
    return None
