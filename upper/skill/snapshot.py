"""A folder's files as a value: what is installed, patched, compared and sent to other machines."""

import difflib
import hashlib
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from upper.system.errors import UpperError
from upper.system.text import TextStyle, decode

MAX_SNAPSHOT_BYTES = 1024 * 2**20
LITTER = frozenset({".git", "__pycache__", ".DS_Store", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv"})
LINK_MODE, EXECUTABLE_MODE, PLAIN_MODE = "120000", "100755", "100644"


@dataclass(frozen=True)
class File:
    """For a symbolic link, `data` is its target."""

    data: bytes
    executable: bool = False
    link: bool = False

    @property
    def git_mode(self) -> str:
        return LINK_MODE if self.link else EXECUTABLE_MODE if self.executable else PLAIN_MODE

    @property
    def text(self) -> str | None:
        """With plain newlines; None for a link or a binary file."""
        decoded = None if self.link else decode(self.data)
        return decoded[0] if decoded else None

    def with_text(self, text: str) -> "File":
        """Other text in the same encoding and mode. Lines that stay or change keep their line ends."""
        old, style = decode(self.data) or ("", TextStyle())
        evenly = File(style.encode(text), self.executable)
        if style.encode(old) == self.data or not old:
            return evenly
        saved = self.data[len(style.bom) :].decode(style.encoding).splitlines(keepends=True)
        new = text.splitlines(keepends=True)
        parts: list[str] = []
        for tag, i, j, k, m in difflib.SequenceMatcher(None, old.splitlines(keepends=True), new).get_opcodes():
            ends = ["\r\n" if line.endswith("\r\n") else "\n" for line in saved[i:j] if line.endswith("\n")]
            ends += [style.newline] * (m - k)
            changed = (line.replace("\n", end) for line, end in zip(new[k:m], ends, strict=False))
            parts += saved[i:j] if tag == "equal" else changed
        return File(style.bom + "".join(parts).encode(style.encoding), self.executable)


class Snapshot(Mapping[str, File]):
    """Immutable. Keys are relative paths with forward slashes."""

    def __init__(self, files: Mapping[str, File] | None = None) -> None:
        self._files = dict(sorted((files or {}).items()))

    def __getitem__(self, path: str) -> File:
        return self._files[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __repr__(self) -> str:
        return f"Snapshot({self.digest})"

    @classmethod
    def read(cls, root: Path, *, follow_links: bool = False) -> "Snapshot":
        """Every file but LITTER. With `follow_links`, a link reads as what it points to, and a dead one is left out."""
        files: dict[str, File] = {}
        size = 0
        for name, path in _walk(root, "", follow_links, (root.resolve(),)):
            if path.is_symlink() and not follow_links:
                files[name] = File(os.fsencode(os.readlink(path)), link=True)
            elif path.is_file():
                status = path.stat()
                if (size := size + status.st_size) > MAX_SNAPSHOT_BYTES:
                    raise UpperError(f"the folder holds more than the limit of {MAX_SNAPSHOT_BYTES >> 20} MiB", root)
                files[name] = File(path.read_bytes(), bool(status.st_mode & stat.S_IXUSR))
        return cls(files)

    @classmethod
    def of_texts(cls, texts: Mapping[str, str]) -> "Snapshot":
        return cls({path: File(text.encode(errors="replace")) for path, text in texts.items()})

    def write(self, root: Path) -> None:
        """Into a folder of upper's own. The user's files are written with `write_atomic`."""
        root.mkdir(parents=True, exist_ok=True)
        for name, file in self.items():
            path = root / name
            if "/" in name:
                path.parent.mkdir(parents=True, exist_ok=True)
            if file.link:
                path.symlink_to(os.fsdecode(file.data))
                continue
            path.write_bytes(file.data)
            if file.executable:
                path.chmod(0o755)

    @cached_property
    def digest(self) -> str:
        total = hashlib.sha256()
        for name, file in self.items():
            total.update(repr((name, file.executable, file.link, len(file.data))).encode())
            total.update(file.data)
        return total.hexdigest()[:20]

    def text(self, path: str) -> str | None:
        return self[path].text if path in self else None

    def select(self, wanted: Callable[[str], bool]) -> "Snapshot":
        return Snapshot({path: file for path, file in self.items() if wanted(path)})

    def changed(self, changes: Mapping[str, File | None]) -> "Snapshot":
        """None deletes a file."""
        return Snapshot({path: file for path, file in {**self._files, **changes}.items() if file is not None})

    def with_text(self, path: str, text: str) -> "Snapshot":
        return self.changed({path: self.get(path, File(b"", text.startswith("#!"))).with_text(text)})

    def changes_to(self, other: "Snapshot") -> dict[str, File | None]:
        return {path: other.get(path) for path in sorted({*self, *other}) if self.get(path) != other.get(path)}


def _walk(folder: Path, prefix: str, follow_links: bool, above: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    for path in folder.iterdir():
        if path.name in LITTER:
            continue
        if not path.is_dir() or (path.is_symlink() and not follow_links):
            yield prefix + path.name, path
        elif not any(parent.is_relative_to(path.resolve()) for parent in above):
            yield from _walk(path, f"{prefix}{path.name}/", follow_links, (*above, path.resolve()))
