"""A folder's files as a value: what is installed, patched, compared and sent to other machines."""

import difflib
import hashlib
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from upper.system.blobs import LARGE_BYTES, Blob, blob_of_bytes, blob_of_file, copy_contents
from upper.system.errors import UpperError
from upper.system.spares import write_or_reuse
from upper.system.text import TextStyle, decode

MAX_SNAPSHOT_BYTES = 1024 * 2**20
LITTER = frozenset({".git", "__pycache__", ".DS_Store", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv"})
LINK_MODE, EXECUTABLE_MODE, PLAIN_MODE = "120000", "100755", "100644"
_MANY_FILES = 200


@dataclass(frozen=True)
class File:
    """For a symbolic link, `data` is its target."""

    data: bytes
    executable: bool = False
    link: bool = False

    def __hash__(self) -> int:
        return hash((self.size, self.executable, self.link))

    @staticmethod
    def read(path: Path | str, status: os.stat_result | None = None) -> "File":
        """Read a regular file. A large one stays out of memory."""
        status = status or os.stat(path)
        executable = bool(status.st_mode & stat.S_IXUSR)
        if status.st_size >= LARGE_BYTES:
            return LargeFile(blob_of_file(Path(path)), executable)
        with open(path, "rb", buffering=0) as file:
            return File(file.read(), executable)

    @property
    def size(self) -> int:
        return len(self.data)

    def chunks(self) -> Iterator[bytes]:
        yield self.data

    def write(self, path: Path | str) -> None:
        if self.link:
            os.symlink(os.fsdecode(self.data), path)
            return
        with open(path, "wb") as file:
            file.write(self.data)
        if self.executable:
            os.chmod(path, 0o755)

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


class LargeFile(File):
    """A file whose contents wait on disk. Each use of `data` reads them all, so prefer `size` and `chunks`."""

    blob: Blob

    def __init__(self, data: bytes | Blob, executable: bool = False, link: bool = False) -> None:
        if isinstance(data, bytes):
            data = blob_of_bytes(data)
        vars(self).update(blob=data, executable=executable, link=link)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, File) or (self.size, self.git_mode) != (other.size, other.git_mode):
            return False
        if isinstance(other, LargeFile):
            return self.blob == other.blob
        return self.blob.sha256 == hashlib.sha256(other.data).hexdigest()

    __hash__ = File.__hash__

    def __repr__(self) -> str:
        return f"LargeFile({self.blob.sha256})"

    def __reduce__(self) -> tuple[object, ...]:
        """Another machine needs the contents, not the place where they are kept here."""
        return LargeFile, (self.data, self.executable)

    @property
    def data(self) -> bytes:  # type: ignore[override, unused-ignore]
        return self.blob.path.read_bytes()

    @property
    def size(self) -> int:
        return self.blob.size

    @property
    def text(self) -> str | None:
        # The start gives a binary file away.
        if decode(next(self.chunks()), errors="ignore") is None:
            return None
        return super().text

    def chunks(self) -> Iterator[bytes]:
        return self.blob.chunks()

    def write(self, path: Path | str) -> None:
        copy_contents(self.blob.path, Path(path))
        if self.executable:
            os.chmod(path, 0o755)


class Snapshot(Mapping[str, File]):
    """Immutable. Keys are relative paths with forward slashes."""

    def __init__(self, files: Mapping[str, File] | None = None) -> None:
        self._files = dict(sorted((files or {}).items()))

    def __getitem__(self, path: str) -> File:
        return self._files[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __contains__(self, path: object) -> bool:
        return path in self._files

    def __len__(self) -> int:
        return len(self._files)

    def __repr__(self) -> str:
        return f"Snapshot({self.digest})"

    @classmethod
    def read(cls, root: Path, *, follow_links: bool = False) -> "Snapshot":
        """Every file but LITTER. With `follow_links`, a link reads as what it points to, and a dead one is left out."""
        files: dict[str, File] = {}
        size = 0
        for name, entry in _walk(os.fspath(root), "", follow_links, (os.path.realpath(root),)):
            if entry.is_symlink() and not follow_links:
                files[name] = File(os.fsencode(os.readlink(entry)), link=True)
            elif os.path.isfile(entry):
                status = entry.stat()
                size += status.st_size
                if size > MAX_SNAPSHOT_BYTES:
                    raise UpperError(f"the folder holds more than the limit of {MAX_SNAPSHOT_BYTES >> 20} MiB", root)
                files[name] = File.read(entry.path, status)
        return cls(files)

    @classmethod
    def of_texts(cls, texts: Mapping[str, str]) -> "Snapshot":
        return cls({path: File(text.encode(errors="replace")) for path, text in texts.items()})

    def write(self, root: Path) -> None:
        """Into a folder of upper's own. The user's files are written with `write_atomic`."""
        light, heavy = self._by_weight
        light._write_each(root)
        for name, part in heavy.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(part, Snapshot):
                write_or_reuse(part.digest, root / name, part._write_each)
            else:
                write_or_reuse(part.blob.sha256 + part.git_mode, root / name, part.write)

    def _write_each(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        for folder in {name.rpartition("/")[0] for name in self}:
            (root / folder).mkdir(parents=True, exist_ok=True)
        for name, file in self._files.items():
            file.write(os.path.join(root, name))

    @cached_property
    def _by_weight(self) -> "tuple[Snapshot, dict[str, Snapshot | LargeFile]]":
        """Part the files that are cheap to write from large files and folders of many, which are worth reusing."""
        light: dict[str, File] = {}
        heavy: dict[str, Snapshot | LargeFile] = {}
        groups: dict[str, dict[str, File]] = {}
        for name, file in self._files.items():
            groups.setdefault(_group_of(name), {})[name] = file
        for folder, files in groups.items():
            if folder and len(files) >= _MANY_FILES:
                heavy[folder] = Snapshot({name[len(folder) + 1 :]: file for name, file in files.items()})
                continue
            for name, file in files.items():
                if isinstance(file, LargeFile):
                    heavy[name] = file
                else:
                    light[name] = file
        return Snapshot(light), heavy

    @cached_property
    def digest(self) -> str:
        total = hashlib.sha256()
        for name, file in self._files.items():
            total.update(repr((name, file.executable, file.link, file.size)).encode())
            for chunk in file.chunks():
                total.update(chunk)
        return total.hexdigest()[:20]

    def text(self, path: str) -> str | None:
        return self[path].text if path in self else None

    def select(self, wanted: Callable[[str], bool]) -> "Snapshot":
        return Snapshot({path: file for path, file in self._files.items() if wanted(path)})

    def changed(self, changes: Mapping[str, File | None]) -> "Snapshot":
        """None deletes a file."""
        return Snapshot({path: file for path, file in {**self._files, **changes}.items() if file is not None})

    def with_text(self, path: str, text: str) -> "Snapshot":
        return self.changed({path: self.get(path, File(b"", text.startswith("#!"))).with_text(text)})

    def changes_to(self, other: "Snapshot") -> dict[str, File | None]:
        old, new = self._files, other._files
        return {path: new.get(path) for path in sorted({*old, *new}) if old.get(path) != new.get(path)}


def _group_of(name: str) -> str:
    """Return the folder that is reused as a whole: a folder of packages, else the topmost one."""
    above, packages, _ = name.partition("node_modules/")
    if packages:
        return above + packages.rstrip("/")
    top, slash, _ = name.partition("/")
    return top if slash else ""


def _walk(
    folder: str, prefix: str, follow_links: bool, above: tuple[str, ...]
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """`above` holds the real paths of `folder` and of those that led to it. A link back to one would never end."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if entry.name not in LITTER]
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            real = os.path.join(above[-1], entry.name)
        elif follow_links and entry.is_symlink() and os.path.isdir(entry):
            real = os.path.realpath(entry)
        else:
            yield prefix + entry.name, entry
            continue
        if not any(f"{parent}/".startswith(f"{real.rstrip('/')}/") for parent in above):
            yield from _walk(entry.path, f"{prefix}{entry.name}/", follow_links, (*above, real))
