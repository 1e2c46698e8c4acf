"""The user's skill folder as it is now, and how its files relate to what Git stores.

The two differ by ignored files, and by whatever Git converts on the way in (line ends, modes, large files).
"""

import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from upper.repair.git.repository import Repository
from upper.skill.credentials import credentials_in, is_planted
from upper.skill.diff import OutOfScope, inside_path
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import LITTER, File, Snapshot
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.files import write_atomic
from upper.system.owners import give_owner, make_folder
from upper.system.secrets import is_secret_name, remember_secret, telltale_secrets
from upper.system.text import clip

_SETTINGS_BYTES, _SETTINGS_DEPTH = 16_384, 2
_ASSIGNMENT = re.compile(r"""^(?:export )?(\w+) ?= ?["']?([^\s"']+)""", re.MULTILINE)


@dataclass(frozen=True)
class UserFolder:
    home: Path
    on_disk: Snapshot
    stored: Snapshot
    """What a commit of the folder would hold."""
    head: str | None
    uncommitted: bool
    ignore_rules: Repository

    @classmethod
    def read(cls, home: Path, repository: Repository, state: Path) -> "UserFolder":
        on_disk = read_without(home, state)
        rules = (Repository.around(home) if repository.private else None) or repository
        head = repository.head()
        committed = repository.read(head)
        nested = _nested_repositories(home, on_disk)
        new = [path for path in on_disk if path not in committed]
        left_out = rules.ignored(path for path in new if not path.startswith(nested))
        left_out |= {path for path in new if path.startswith(nested)}
        accepted = rules.read(rules.head()) if rules is not repository else committed
        left_out |= _secret_files(home, on_disk.select(lambda path: path not in left_out), accepted)
        remember_secrets_in(on_disk.select(left_out.__contains__))
        absent = [path for path in committed if path not in on_disk]
        unseen = {path for path in absent if LITTER.intersection(path.split("/"))}
        unseen |= repository.not_checked_out().intersection(absent) if absent else set()
        stored = repository.read_folder((path for path in on_disk if path not in left_out), head)
        stored = stored.changed({path: committed[path] for path in unseen})
        if stored != committed and (conflicted := repository.unmerged()):
            problem = "a merge or rebase has left this file in conflict; resolve it and `git add` it first"
            raise UpperError(problem, home / conflicted[0])
        return cls(home, on_disk, stored, head, stored != committed, rules)

    def working(self, files: Snapshot) -> Snapshot:
        """The folder as it would be with a version's `files` in it. Raises OutOfScope if one lies behind a link."""
        changes = self.stored.changes_to(files)
        folder = self.on_disk.changed({path: self._like(self.on_disk, path, file) for path, file in changes.items()})
        for path in (path for path, file in changes.items() if file):
            inside_path(folder, path)
        return folder

    def storable(self, edited: Snapshot, base: Snapshot) -> Snapshot:
        """The reverse of `working`, for an edited copy of version `base`."""
        changes = self.working(base).changes_to(edited)
        skipped = self.never_committed([path for path in changes if path not in base])
        return base.changed(
            {path: self._like(base, path, file) for path, file in changes.items() if path not in skipped}
        )

    def require_storable(self, old: Snapshot, new: Snapshot) -> None:
        """Raises OutOfScope for a change that upper cannot commit as Git would, such as one to an encrypted file."""
        self.working(new)
        written = [path for path, file in old.changes_to(new).items() if file]
        converted = self.ignore_rules.with_attribute("filter", written)
        converted += self.ignore_rules.with_attribute("working-tree-encoding", (p for p in written if p not in old))
        if converted:
            raise OutOfScope(
                f"Git converts {converted[0]} as it stores it (see .gitattributes), so edit that file yourself"
            )

    def never_committed(self, paths: Sequence[str]) -> set[str]:
        """Warns of them, since a patch that loses a file without a word is hard to understand."""
        nested = _nested_repositories(self.home, self.on_disk)
        found = {p for p in paths if p.startswith(nested) or (p in self.on_disk and p not in self.stored)}
        found |= self.ignore_rules.ignored(path for path in paths if path not in found)
        if found:
            names = clip(", ".join(sorted(found)), 300)
            warn(f"Left out of the patch, as ignored by Git or part of a submodule: {names}")
        return found

    def _like(self, style: Snapshot, path: str, file: File | None) -> File | None:
        stored, on_disk = self.stored.get(path), self.on_disk.get(path)
        if file is None or stored is None or on_disk is None or path not in style:
            return file
        if stored.executable != on_disk.executable:
            file = replace(file, executable=style[path].executable)
        if stored.data == on_disk.data or (text := file.text) is None:
            return file
        return File(style[path].with_text(text).data, file.executable)


def read_without(folder: Path, state: Path) -> Snapshot:
    files = Snapshot.read(folder)
    within = folder in state.parents
    return files.select(lambda path: not (folder / path).is_relative_to(state)) if within else files


def remember_secrets_in(files: Snapshot) -> None:
    """Files such as `.env` reach trials and the fixer's shell, so their keys are masked like the environment's."""
    for path, file in files.items():
        if file.size <= _SETTINGS_BYTES and path.count("/") <= _SETTINGS_DEPTH and (text := file.text):
            named = _ASSIGNMENT.findall(text) if ".env" in path else []
            for value in [*(c.value for c in credentials_in(text)), *(v for name, v in named if is_secret_name(name))]:
                remember_secret(value)


def put_files(home: Path, files: Mapping[str, File | None]) -> None:
    """Write these files, each whole or not at all. None deletes one."""
    # Deletions go first, since a file may take the place of a folder.
    for name, file in sorted(files.items(), key=lambda change: change[1] is not None):
        path = home / name
        if file is None or file.link or path.is_symlink():
            path.unlink(missing_ok=True)
        if file is None:
            with suppress(OSError):
                os.removedirs(path.parent)
        elif file.link:
            make_folder(path.parent)
            path.symlink_to(os.fsdecode(file.data))
            give_owner(path, like=path.parent)
        else:
            write_atomic(path, file.data)
            mode = path.stat().st_mode
            if bool(mode & 0o100) != file.executable:
                path.chmod(mode | (mode & 0o444) >> 2 if file.executable else mode & ~0o111)


def _nested_repositories(home: Path, files: Snapshot) -> tuple[str, ...]:
    folders = set()
    for path in files:
        folder = posixpath.dirname(path)
        while folder and folder not in folders:
            folders.add(folder)
            folder = posixpath.dirname(folder)
    return tuple(f"{folder}/" for folder in folders if os.path.exists(f"{home}/{folder}/.git"))


def _is_listed_in_a_suite(path: str, files: Snapshot) -> bool:
    """Without such a file, the branch would hold a suite that does not load."""
    if not path.startswith("evals/"):
        return False
    mains = ("evals/eval.yaml", "evals/eval.yml", "evals/evals.json")
    return path in mains or any(path.removeprefix("evals/") in (files.text(main) or "") for main in mains)


def _secret_files(home: Path, files: Snapshot, committed: Snapshot) -> set[str]:
    """New files with a credential stay out of every commit. An edit that adds one cannot, so it stops the repair."""
    left_out = set()
    secrets = telltale_secrets()
    for path, file in files.items():
        if file == committed.get(path) or (text := file.text) is None:
            continue
        lines, before = text.split("\n"), set((committed.text(path) or "").split("\n"))
        found = {item.line for item in credentials_in(text) if not is_planted(path, text, item)}
        found |= {number for number, line in enumerate(lines, 1) if any(secret in line for secret in secrets)}
        line = min((number for number in found if lines[number - 1] not in before), default=None)
        if line is None:
            continue
        if path in committed or path == SKILL_FILE:
            problem = "this uncommitted edit holds a secret, and upper would commit it; read it from a variable instead"
            raise UpperError(problem, home / path, line)
        if _is_listed_in_a_suite(path, files):
            problem = (
                "the suite needs this file, and upper will not commit what looks like a real credential. "
                "Put EXAMPLE into the value, or commit the file yourself if the value is made up"
            )
            raise UpperError(problem, home / path, line)
        warn(f"{home / path} holds a secret, so it is treated as ignored: trials get it, commits do not.")
        left_out.add(path)
    return left_out
