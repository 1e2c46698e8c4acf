"""A skill's versions in Git, and putting one back in its folder. HEAD, the index and the stash are never touched."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from upper.skill.manifest import MANIFEST_FILE
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import File, Snapshot
from upper.skill.versions import version_of
from upper.system.errors import UpperError
from upper.system.files import scratch_dir
from upper.system.git import Git, repository_of, zero_ended
from upper.system.owners import give_owner, hand_back_at_exit

_FORMAT = "--format=%H %cs %s"
_VERSIONED = (SKILL_FILE, MANIFEST_FILE)
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "upper"), ("EMAIL", "upper@localhost"))
}

Listing = dict[str, str]
"""The mode and object of each file, by its path from the skill root."""


@dataclass(frozen=True)
class Version:
    name: str
    """What `--switch` takes: the version, a short commit id where there is none, or `saved-N`."""
    version: str | None
    commit: str
    date: str
    subject: str
    saved: bool = False


@dataclass(frozen=True)
class Switched:
    to: Version
    files: list[str]
    saved: Version | None
    """Where uncommitted work was put first."""


class History:
    def __init__(self, root: Path) -> None:
        if (top := repository_of(root)) is None:
            raise UpperError("versions come from Git history, and this skill is in no repository", root)
        self._root, self._top, self._git = root, top, Git(root)
        self._prefix = self._git("rev-parse", "--show-prefix")
        self._saved_refs = f"refs/upper/saved/{hashlib.sha256(os.fsencode(self._prefix)).hexdigest()[:12]}"

    def versions(self) -> list[Version]:
        """Saved work, then each version at the last commit that bore it. Newest first."""
        log = self._git.maybe("log", "--topo-order", "--no-show-signature", _FORMAT, "--", ".") or ""
        form = "--format=%(objectname) %(committerdate:short) %(refname:lstrip=-1)"
        saved = self._git("for-each-ref", "--sort=-version:refname", form, self._saved_refs)
        found = {
            name: Version(name, version, commit, day, "Uncommitted work, saved by --switch", saved=True)
            for commit, day, name, version in self._described(saved)
        }
        for commit, day, subject, version in self._described(log):
            name = (version or commit[:8]).removeprefix("v")
            found.setdefault(name, Version(name, version, commit, day, subject))
        return list(found.values())

    def switch(self, wanted: str) -> Switched:
        hand_back_at_exit((self._root / self._git("rev-parse", "--git-common-dir")).resolve())
        versions = self.versions()
        target = self._pick(versions, wanted)
        listings = {version: self._listing(version.commit) for version in {*versions, target}}
        goal = listings[target]
        tree = self._tree_of_folder(goal)
        present = self._listing(tree)
        # A file that no commit knows is the user's own, and stays where it is.
        committed = {path for version, listing in listings.items() if not version.saved for path in listing}
        gone = [path for path in present if path not in goal and path in committed]
        changed = [path for path, entry in goal.items() if present.get(path) != entry]
        self._check_way_clear(changed, gone)
        at_risk = {(path, present[path]) for path in (*gone, *changed) if path in present}
        recorded = any(at_risk <= listing.items() for listing in listings.values())
        saved = None if recorded else self._save(tree, versions)
        self._restore(target.commit, changed, gone)
        return Switched(target, sorted([*changed, *gone]), saved)

    def _described(self, lines: str) -> Iterator[tuple[str, str, str, str | None]]:
        """Each `commit date text` line that has a SKILL.md, with its version."""
        rows = [line.split(" ", 2) for line in lines.split("\n") if line]
        objects = iter(self._git.objects([f"{row[0]}:{self._prefix}{file}" for row in rows for file in _VERSIONED]))
        for commit, day, *text in rows:
            files = {file: File(data) for file in _VERSIONED if (data := next(objects)) is not None}
            if SKILL_FILE in files:
                yield commit, day, "".join(text), version_of(Snapshot(files))

    def _pick(self, versions: Sequence[Version], wanted: str) -> Version:
        name = wanted.removeprefix("v")
        matches = [version for version in versions if version.name == name]
        matches += [version for version in versions if (version.version or "").removeprefix("v") == name and name]
        if matches:
            return matches[0]
        commit = self._git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{wanted}^{{commit}}")
        line = self._git("log", "-1", "--no-show-signature", _FORMAT, commit) if commit else ""
        for found, day, subject, version in self._described(line):
            return Version(wanted, version, found, day, subject)
        known = ", ".join(version.name for version in versions[:12]) or "none, since it was never committed"
        raise UpperError(f"there is no version {wanted}; this skill has {known}", self._root)

    def _listing(self, tree: str) -> Listing:
        entries = (line.split("\t", 1) for line in self._git("ls-tree", "-r", "-z", tree).split("\0") if line)
        return {path: entry for entry, path in entries if " blob " in entry}

    def _tree_of_folder(self, also: Iterable[str]) -> str:
        """Stores the files as they are now, with any ignored ones that `also` would overwrite."""
        listed = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        paths = [path for path in {*listed, *also} if self._is_file(path)]
        with scratch_dir() as scratch:
            env = {"GIT_INDEX_FILE": str(scratch / "index")}
            self._git("update-index", "--add", "-z", "--stdin", stdin=zero_ended(paths), env=env)
            return Git(self._top)("write-tree", env=env)

    def _is_file(self, name: str) -> bool:
        path = self._root / name
        return (path.is_symlink() or path.is_file()) and path.parent.resolve() == path.parent

    def _check_way_clear(self, changed: Sequence[str], gone: Sequence[str]) -> None:
        """Git would delete a folder where a file belongs, or a file where a folder does."""
        for name in changed:
            path = self._root / name
            inside = path.rglob("*") if path.is_dir() and not path.is_symlink() else ()
            others = [*map(str, Path(name).parents), *(str(each.relative_to(self._root)) for each in inside)]
            if other := next((each for each in others if self._is_file(each) and each not in gone), None):
                raise UpperError(f"this is in the way of that version's {name}; move it first", self._root / other)

    def _save(self, tree: str, versions: Sequence[Version]) -> Version:
        numbers = [version.name.removeprefix("saved-") for version in versions if version.saved]
        name = f"saved-{max(map(int, filter(str.isdigit, numbers)), default=0) + 1}"
        message = f"Save uncommitted work on {self._root.name}"
        commit = self._git("commit-tree", "--no-gpg-sign", "-m", message, tree, env=_IDENTITY)
        self._git("update-ref", f"{self._saved_refs}/{name}", commit, "")
        return next(version for version in self.versions() if version.name == name)

    def _restore(self, commit: str, changed: Sequence[str], gone: Sequence[str]) -> None:
        for name in gone:
            (self._root / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (self._root / parent).rmdir()
        with scratch_dir() as scratch:
            env = {"GIT_INDEX_FILE": str(scratch / "index")}
            self._git("read-tree", commit, env=env)
            self._git("checkout-index", "--force", "-z", "--stdin", stdin=zero_ended(changed), env=env)
        for name in changed:
            for path in (Path(name), *Path(name).parents[:-1]):
                give_owner(self._root / path, like=self._root)
