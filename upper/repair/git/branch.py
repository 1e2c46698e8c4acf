"""An open repair: its folder and its branch."""

import re
from functools import cached_property
from pathlib import Path

from upper.evaluate.options import TrialOptions
from upper.repair.git.merge import Merged, merge
from upper.repair.git.repository import Repository
from upper.repair.git.user_files import UserFolder
from upper.repair.journal import Branched, Closed, Journal, Opened, Synced
from upper.repair.version import Version
from upper.results.store import SnapshotStore, TrialStore
from upper.skill.find import SkillLocation
from upper.skill.snapshot import Snapshot
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.git import GitError

FILES_TRAILER = "Upper-Files"
_PRIVATE_REPOSITORY = "repository.git"
_NAME_TRIES = 20
_COMMITS_TO_SEARCH = 20


def is_named_by_upper(branch: str) -> bool:
    return re.fullmatch(r"upper[/-][\w-]+-\d+", branch) is not None


class Repair:
    def __init__(self, location: SkillLocation, options: TrialOptions, folder: Path) -> None:
        self.location, self.options, self.folder = location, options, folder
        self.home, self.state = location.root, folder.parent
        self.journal = Journal(folder / "journal.jsonl")
        self.snapshots = SnapshotStore(folder / "versions")
        self.trials = TrialStore(folder / "trials")
        self.remote_branches: list[str] = []
        self._renamed_to: str | None = None
        self._versions: dict[str, Version] = {}
        self._commits: dict[str, Snapshot] = {}

    @property
    def name(self) -> str:
        return self.journal.all(Opened)[0].skill

    @cached_property
    def repository(self) -> Repository:
        if self.journal.all(Opened)[0].private:
            return Repository.private_for(self.home, self.state / _PRIVATE_REPOSITORY)
        if (repository := Repository.around(self.home)) is None:
            raise UpperError("the repository of this repair is gone; delete this folder to start anew", self.folder)
        return repository

    @cached_property
    def user(self) -> UserFolder:
        return UserFolder.read(self.home, self.repository, self.state)

    @property
    def branch(self) -> str | None:
        record = self.journal.last(Branched)
        if record is None:
            return None
        return self._renamed_to or record.name

    def follow_rename(self) -> None:
        """Go on with the branch under the name that the user has given it."""
        record = self.journal.last(Branched)
        if record is None or record.mark is None or self.journal.all(Closed):
            return
        if self.repository.mark_of(record.name) == record.mark:
            return
        for name, mark in self.repository.marks().items():
            # To rename it over the user's own branch is to merge it.
            if mark == record.mark and name != self.since_start[-1].on:
                self._renamed_to = name

    @property
    def since_start(self) -> list[Synced]:
        records = self.journal.all(Synced)
        return records[max((at for at, record in enumerate(records) if record.start), default=0) :]

    @property
    def base_commit(self) -> str | None:
        """The user's commit that the branch grows from."""
        return self.since_start[0].base

    @property
    def holds_uncommitted_work(self) -> bool:
        return any(record.uncommitted for record in self.since_start)

    @cached_property
    def tip_commit(self) -> str | None:
        if self.branch:
            return self.repository.resolve(f"refs/heads/{self.branch}")
        return record.commit if (record := self.journal.last(Synced)) else None

    @property
    def has_commits(self) -> bool:
        return bool(self.branch and self.since_start) and self.tip_commit != self.since_start[0].commit

    @property
    def tip_files(self) -> Snapshot:
        commit = self.tip_commit or ""
        if commit not in self._commits:
            self._commits[commit] = self.repository.read(commit)
        return self._commits[commit]

    @property
    def last_seen_folder(self) -> Snapshot:
        """What the user's edits and the branch's are both counted from."""
        last = self.since_start[-1]
        seen, head, tip = self.snapshots.get(last.folder), self.repository.head(), self.tip_commit
        if not (head and tip and self.has_commits) or self.is_checked_out:
            return seen
        if (shared := self.repository.merge_base(head, tip)) is None:
            return seen
        if not self.repository.contains(tip, last.commit):
            return self.repository.read(shared)  # The user has rebased or reset the branch.
        if last.base and self.repository.contains(last.base, shared):
            return seen
        # The user has brought commits across, in either direction.
        moved = merge(self.repository.read(last.base), seen, self.repository.read(shared))
        return self.repository.read(shared) if moved.conflicts else moved.files

    @property
    def tip(self) -> Version:
        return self.version(self.tip_files)

    @property
    def start(self) -> Version:
        return self.stored_version(self.since_start[0].folder)

    def version(self, files: Snapshot) -> Version:
        if files.digest not in self._versions:
            self._versions[files.digest] = Version(files, self.user, self.location.suite_file, self.options)
        return self._versions[files.digest]

    def stored_version(self, digest: str) -> Version:
        return self._versions.get(digest) or self.version(self.snapshots.get(digest))

    def without_ignored(self, files: Snapshot) -> Snapshot:
        """`files` without new ones that must never be committed."""
        skipped = self.user.never_committed([path for path in files if path not in self.tip_files])
        return files.select(lambda path: path not in skipped)

    def is_open(self) -> bool:
        if not self.journal.all(Opened) or self.journal.all(Closed):
            return False
        if not self.branch:
            return True
        if not self.tip_commit or self.branch_was_deleted or self._has_moved():
            return False
        head = self.repository.head()
        if not (self.has_commits and head) or self.is_checked_out:
            return True
        return not (self.repository.contains(head, self.tip_commit) or self._squashed_into(head))

    @property
    def branch_was_deleted(self) -> bool:
        return bool(self.branch) and not (self.tip_commit and self._owns_branch(self.tip_commit))

    @property
    def is_checked_out(self) -> bool:
        """The user is looking at the repair, which is no merge."""
        return self.has_commits and self.repository.is_on(str(self.branch))

    def _owns_branch(self, tip: str) -> bool:
        """Once the user has deleted it, another skill or clone may take its name."""
        record = self.journal.all(Branched)[-1]
        mark = self.repository.mark_of(str(self.branch))
        if mark:
            return mark == record.mark
        ours = [self.since_start[-1].commit, *[a.commit for a in self.journal.attempts if a.commit][-1:]]
        return all(self.repository.contains(tip, commit) for commit in ours)

    def _has_moved(self) -> bool:
        """At its new path the branch holds no skill, which a merge would take for the deletion of every file."""
        prefix = self.journal.all(Branched)[-1].prefix
        if self.tip_files and prefix in (None, self.repository.prefix):
            return False
        if self.has_commits:
            warn(f"The skill has moved, which ends its repair. `git merge {self.branch}` takes in the patches so far.")
        return True

    def _squashed_into(self, head: str) -> bool:
        """Whether a commit since upper last looked took in the branch's changes, whatever came after it."""

        base = self.since_start[-1].base
        if head == base:
            return False
        seen, later = self.last_seen_folder, self.repository.changing_commits(base, head)

        def holds_them(commit: str | None) -> bool:
            files = self.repository.read(commit)
            return merge(seen, files, self.tip_files) == Merged(files, [])

        # A patch may do no more than undo an uncommitted edit, and then every commit holds it.
        return any(map(holds_them, later[:_COMMITS_TO_SEARCH] + later[-1:])) and not holds_them(base)

    def with_user_edits(self) -> Merged:
        """The tip merged with what the user has changed since upper last looked."""
        if not self.has_commits:
            return Merged(self.user.stored, [])
        user = self.user
        merged = merge(self.last_seen_folder, user.stored, self.tip_files)
        # Git holds no copy of an ignored file, so one that the branch also has must not be overwritten.
        clashes = [p for p, file in merged.files.items() if p not in user.stored and user.on_disk.get(p, file) != file]
        return Merged(merged.files, merged.conflicts + clashes)

    def require_merged_edits(self) -> Snapshot:
        if (merged := self.with_user_edits()).conflicts:
            problem = f"your edit conflicts with the open repair on {self.branch}: undo it, or run `upper discard`"
            raise UpperError(problem, self.home / merged.conflicts[0])
        return merged.files

    def commit(self, files: Snapshot, message: str) -> str:
        """Commit a version. A `message` that ends in trailers gets one more, which shows a later amendment."""
        self.create_branch()
        if self.tip_commit and files == self.tip_files:
            return self.tip_commit  # Committed just before a kill.
        if "\nUpper-Skill: " in message:
            message += f"{FILES_TRAILER}: {files.digest}\n"
        commit = self.repository.commit(self.tip_commit, files, message)
        self.move_to(commit)
        return commit

    def move_to(self, commit: str) -> None:
        if self.branch and self.tip_commit and commit != self.tip_commit:
            self.repository.move_branch(self.branch, commit, self.tip_commit)
        self.tip_commit = commit

    @property
    def branch_stem(self) -> str:
        return "upper/" + (re.sub(r"[^\w-]+", "-", self.name).strip("-") or "skill")

    def create_branch(self) -> None:
        """Not before it is needed, so that a skill with nothing to repair leaves none."""
        if self.branch or not self.tip_commit:
            return
        names = [*self.repository.branch_names(), *self.remote_branches]
        stem = self.branch_stem.replace("/", "-") if "upper" in names else self.branch_stem
        taken = [int(found[1]) for name in names if (found := re.fullmatch(rf"{re.escape(stem)}-(\d+)", name))]
        first = max([0, *taken]) + 1
        for number in range(first, first + _NAME_TRIES):
            try:
                self.use_branch(f"{stem}-{number}", self.tip_commit)
                return
            except GitError:
                # A skill of the same name, or a killed process's lock, may have just taken this number.
                if number == first + _NAME_TRIES - 1:
                    raise

    def use_branch(self, name: str, commit: str) -> None:
        if self.repository.resolve(f"refs/heads/{name}") != commit or commit == self.tip_commit:
            self.repository.create_branch(name, commit, self.folder)
        self.journal.append(Branched(name=name, mark=self.repository.mark_of(name), prefix=self.repository.prefix))
        self.tip_commit = commit
