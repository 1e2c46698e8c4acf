"""The skill as the rules see it: read once, without its evals, its vendored code or its large files."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from upper.skill.model import SKILL_FILE, Skill
from upper.skill.read import parse_skill
from upper.skill.snapshot import LITTER, File, Snapshot
from upper.system.text import read_text

MAX_FILE_BYTES = 2**20
_NOT_THE_SKILLS = LITTER | {"node_modules", "site-packages", "venv", "vendor", "fixtures", "testdata"}
_SAMPLE_FOLDERS = frozenset({"assets", "templates", "template", "examples", "example", "samples"})


@dataclass(frozen=True)
class Target:
    root: Path
    home: Path
    """The user's folder, of which `root` may be a copy. It gives the name and the neighbours."""
    skill: Skill
    files: Snapshot
    """A file too large to be anyone's writing is here, but empty."""
    texts: dict[str, str]

    def exists(self, path: str) -> bool:
        """With the case as written, even where the file system ignores it, since another host will not."""
        if path.startswith(".."):
            return os.path.exists(os.path.normpath(self.home / path))
        return path in self.files or (os.path.exists(self.root / path) and not self.respelt(path))

    def respelt(self, path: str) -> str | None:
        """The file that differs from `path` only in case or slashes."""
        wanted = posixpath.normpath(path.replace("\\", "/")).casefold()
        return next((name for name in self.files if name.casefold() == wanted and name != path), None)


def read_target(root: Path, home: Path | None) -> Target:
    """Raises UpperError if SKILL.md cannot be read."""
    home = (home or root).resolve()
    text = read_text(root / SKILL_FILE)
    files = Snapshot(dict(_walk(str(root), "", frozenset({os.path.realpath(root)}))))
    texts = {path: content for path, file in files.items() if path != SKILL_FILE and (content := file.text)}
    return Target(root, home, parse_skill(text, home.name), files, {SKILL_FILE: text, **texts})


def is_sample(path: str) -> bool:
    """Material for the agent to copy and fill in, which need not work where it lies."""
    *folders, name = path.lower().split("/")
    return not _SAMPLE_FOLDERS.isdisjoint(folders) or "template" in name or ".example" in name


def is_run(path: str) -> bool:
    """Whether the skill would run the file, rather than show it."""
    if path.startswith("scripts/") and "/templates/" not in path:
        return True
    return not (is_sample(path) or path.startswith("reference"))


def is_test(path: str) -> bool:
    *folders, name = path.split("/")
    return "tests" in folders or "test" in folders or name.startswith("test_") or "_test." in name or ".test." in name


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def line_with(text: str, fragment: str) -> int:
    return line_at(text, max(text.find(fragment), 0))


def key_line(text: str, key: str) -> int:
    """The line of a key of the frontmatter."""
    return line_with(text, f"\n{key}:") + 1


def _walk(folder: str, prefix: str, above: frozenset[str]) -> Iterator[tuple[str, File]]:
    for entry in _entries(folder):
        name = prefix + entry.name
        if entry.name in _NOT_THE_SKILLS or name == "evals":
            continue
        with suppress(OSError):
            if entry.is_file():
                yield name, File(Path(entry.path).read_bytes() if entry.stat().st_size <= MAX_FILE_BYTES else b"")
            elif entry.is_dir():
                real = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                if not any(f"{parent}/".startswith(f"{real.rstrip('/')}/") for parent in above):
                    yield from _walk(real, f"{name}/", above | {real})


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return list(entries)
