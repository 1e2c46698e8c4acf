"""Write files into the user's folder: all of them, or none."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from upper.skill.snapshot import File
from upper.system.errors import UpperError
from upper.system.files import inside, write_atomic


def save_all(root: Path, files: Mapping[str, File]) -> None:
    targets = {place_in(root, name): file for name, file in files.items()}
    with ExitStack() as undo:
        # New files first, so that even a killed process leaves no list that names a missing file.
        for path in sorted(targets, key=Path.exists):
            for folder in reversed([parent for parent in path.parents if not parent.exists()]):
                folder.mkdir()
                undo.callback(_remove_folder, folder)
            old = path.read_bytes() if path.exists() else None
            write_atomic(path, targets[path].data, 0o755 if old is None and targets[path].executable else None)
            if old is None:
                undo.callback(path.unlink)
            else:
                undo.callback(write_atomic, path, old)
        undo.pop_all()


def place_in(root: Path, name: str) -> Path:
    if (path := inside(root, name)) is None:
        raise UpperError("this lies outside the skill's folder, and upper writes only inside it", root / name)
    return path


def _remove_folder(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
