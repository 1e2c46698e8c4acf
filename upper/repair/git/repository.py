"""A skill's place in a Git repository, read and written without the user's index, HEAD or files.

Commits are built from the skill's own subtree, so their cost does not grow with the repository.
"""

import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from pathlib import Path
from urllib.parse import quote, unquote

from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import EXECUTABLE_MODE, LINK_MODE, File, LargeFile, Snapshot
from upper.system.blobs import LARGE_BYTES, Blob, blob_written_by
from upper.system.errors import UpperError
from upper.system.files import scratch_dir
from upper.system.git import Git, repository_of, zero_ended
from upper.system.owners import hand_back_at_exit
from upper.system.secrets import redact

_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
_OWN_INDEX = (
    *_NO_HOOKS,
    "-c",
    "core.splitIndex=false",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.sparseCheckout=false",
)
_MARK = "upper: created as "
_ENDED = "refs/upper/ended"
_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}


class Repository:
    def __init__(self, top: Path, prefix: str, private_dir: Path | None = None) -> None:
        """`prefix` leads from `top` to the skill. A private repository keeps its data in `private_dir`."""
        self.top, self.prefix, self.private = top, prefix, private_dir is not None
        self.location = private_dir or top
        self.git = Git(top, {"GIT_DIR": str(private_dir), "GIT_WORK_TREE": str(top)} if private_dir else {})
        # A tree is named by its hash, so it never changes.
        self._read_tree = lru_cache(maxsize=4)(self._load_tree)
        self._large_blob = cache(self._load_large_blob)

    @classmethod
    def around(cls, home: Path) -> "Repository | None":
        """The user's repository, unless there is none or it ignores the skill."""
        if (top := repository_of(home)) is None:
            return None
        found = cls(top, "/".join(home.relative_to(top.resolve()).parts))
        if found.ignored([SKILL_FILE]):
            return None
        if os.geteuid() == 0 and top.stat().st_uid != 0:
            hand_back_at_exit(found.common_dir)
        return found

    @classmethod
    def private_for(cls, home: Path, folder: Path) -> "Repository":
        if not (folder / "objects").is_dir():
            Git(folder.parent)("init", "--quiet", "--bare", "--template=", str(folder))
        return cls(home, "", folder)

    @cached_property
    def common_dir(self) -> Path:
        return (self.top / self.git("rev-parse", "--git-common-dir")).resolve()

    def is_writable(self) -> bool:
        """Tried for real, since a sandbox can forbid what the modes allow."""
        try:
            with tempfile.TemporaryFile(dir=self.common_dir / "objects"):
                return True
        except OSError:
            return False

    def resolve(self, revision: str) -> str | None:
        return self.git.maybe("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")

    def head(self) -> str | None:
        return None if self.private else self.resolve("HEAD")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.git.maybe("merge-base", "--is-ancestor", ancestor, commit) is not None

    def merge_base(self, one: str, other: str) -> str | None:
        return self.git.maybe("merge-base", one, other)

    def changing_commits(self, since: str | None, head: str) -> list[str]:
        """Those after `since` that change the skill, oldest first."""
        span = f"{since}..{head}" if since else head
        _, out, _ = self.git.attempt("rev-list", "--reverse", span, "--", self.prefix or ".", env=_LITERAL)
        return out.decode().split()

    def branch_names(self) -> list[str]:
        """Local ones, and those last seen on any remote."""
        refs = self.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").splitlines()
        return [ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1] for ref in refs]

    def mark_of(self, branch: str) -> str | None:
        """Set when upper created it. It stands in the branch's reflog, so it is deleted with the branch."""
        log = self.git.maybe(
            "log", "--walk-reflogs", "--no-show-signature", "--format=%gs", f"refs/heads/{branch}", "--"
        )
        marks = (line.removeprefix(_MARK) for line in (log or "").splitlines() if line.startswith(_MARK))
        return next(marks, None)

    def marks(self) -> dict[str, str]:
        """The mark of each branch that has one. A branch keeps its mark when it is renamed."""
        log = self.git.maybe("log", "--walk-reflogs", "--no-show-signature", "--format=%gD %gs", "--branches", "--")
        found = re.findall(rf"^(?:refs/heads/)?(\S+)@\{{[^}}]*\}} {_MARK}(.+)$", log or "", re.MULTILINE)
        return dict(found)

    def unmerged_branches(self) -> list[str]:
        """The local branches that hold a commit which HEAD lacks, newest first."""
        unmerged = ["--no-merged=HEAD"] if self.head() else []
        order = ("--sort=-version:refname", "--sort=-committerdate")
        return self.git("for-each-ref", *order, "--format=%(refname:lstrip=2)", *unmerged, "refs/heads").split()

    def messages(self, *selection: str) -> dict[str, str]:
        """The messages, by commit, of what `git log` selects with these arguments."""
        log = self.git("log", "-z", "--no-show-signature", "--format=%H %B", *selection, "--")
        messages = {}
        for entry in filter(None, log.split("\0")):
            commit, _, message = entry.partition(" ")
            messages[commit] = message
        return messages

    def note_ended(self, commit: str) -> None:
        """Record in Git that a repair ended at this commit, so that the branch it leaves is never taken for open."""
        self.git(*_NO_HOOKS, "update-ref", f"{_ENDED}/{commit}", commit)

    def ended_commits(self) -> set[str]:
        return set(self.git("for-each-ref", "--format=%(objectname)", _ENDED).split())

    def current_branch(self) -> str | None:
        name = None if self.private else self.git.maybe("symbolic-ref", "--quiet", "HEAD")
        return name and name.removeprefix("refs/heads/")

    def is_on(self, branch: str) -> bool:
        """Whether the user has this branch checked out here, or its tip with no branch."""
        name = self.current_branch()
        return name == branch if name else self.head() == self.resolve(f"refs/heads/{branch}")

    def require_not_checked_out(self, branch: str) -> None:
        worktrees = "" if self.private else self.git("worktree", "list", "--porcelain")
        if f"branch refs/heads/{branch}" in worktrees.split("\n"):
            raise UpperError(f"{branch} is checked out, so upper cannot change it; switch to another branch there")

    def create_branch(self, branch: str, commit: str, owner: Path | None = None) -> None:
        """Fails if the branch exists. With `owner`, the folder of a repair, it is marked as that repair's."""
        marked = []
        if owner:
            marked = ["--create-reflog", "-m", f"{_MARK}{uuid.uuid4().hex} for {quote(os.fsencode(owner))}"]
        self.git(*_NO_HOOKS, "update-ref", *marked, f"refs/heads/{branch}", commit, "", env=self._identity)

    def move_branch(self, branch: str, commit: str, expected: str) -> None:
        """`expected` is where it stands now."""
        self.require_not_checked_out(branch)
        # The repair's lock is held, so this one can only be left from a killed process.
        (self.common_dir / "refs/heads" / f"{branch}.lock").unlink(missing_ok=True)
        self.git(*_NO_HOOKS, "update-ref", f"refs/heads/{branch}", commit, expected, env=self._identity)

    def delete_branch(self, branch: str) -> None:
        self.require_not_checked_out(branch)
        self.git(*_NO_HOOKS, "update-ref", "-d", f"refs/heads/{branch}")

    def ignored(self, paths: Iterable[str]) -> set[str]:
        by_full_path = {self._full(path): path for path in paths}
        if not by_full_path:
            return set()
        listed = zero_ended(f"./{path}" for path in by_full_path)
        _, out, _ = self.git.attempt("check-ignore", "-z", "--stdin", stdin=listed)
        return {by_full_path[path.removeprefix("./")] for path in _split(out)}

    def with_attribute(self, name: str, paths: Iterable[str]) -> list[str]:
        """Those of `paths` to which .gitattributes gives a value for it."""
        if not (listed := zero_ended(map(self._full, paths))):
            return []
        fields = self.git.data("check-attr", "-z", "--stdin", name, stdin=listed).split(b"\0")
        rows = zip(fields[::3], fields[2::3], strict=False)
        valued = (path for path, value in rows if value not in (b"unspecified", b"unset", b"set", b""))
        return [os.fsdecode(path).removeprefix(self._full("")) for path in valued]

    def unmerged(self) -> list[str]:
        """The skill's files that a merge or rebase has left in conflict."""
        rows = _split(self.git.data("ls-files", "-z", "--unmerged", "--", self.prefix or ".", env=_LITERAL))
        return [row.split("\t", 1)[1].removeprefix(self._full("")) for row in rows]

    def not_checked_out(self) -> set[str]:
        """The skill's files that a sparse checkout leaves off the disk."""
        rows = _split(self.git.data("ls-files", "-z", "-t", "--", self.prefix or ".", env=_LITERAL))
        return {row.removeprefix(f"S {self._full('')}") for row in rows if row.startswith("S ")}

    def read(self, commit: str | None) -> Snapshot:
        """The skill's files at a commit, as Git stores them."""
        return self._read_tree(self._subtree(commit))

    def read_folder(self, paths: Iterable[str], like: str | None) -> Snapshot:
        """These files of the user's folder as Git would store them, given how commit `like` stores them."""
        wanted = list(paths)
        with self._index(self._subtree(like), self.prefix) as index:
            arguments = ("update-index", "--add", "--replace", "--remove", "-z", "--stdin")
            self.git(
                *_OWN_INDEX,
                "-c",
                "core.safecrlf=false",
                *arguments,
                stdin=zero_ended(map(self._full, wanted)),
                env=index,
            )
            tree = self._subtree(self.git(*_OWN_INDEX, "write-tree", env=index))
        return self._read_tree(tree).select(set(wanted).__contains__)

    def commit(self, parent: str | None, files: Snapshot, message: str) -> str:
        """A commit on `parent` in which the skill is `files`. No branch moves."""
        subtree = self._subtree(parent)
        changes = self._read_tree(subtree).changes_to(files)
        absent = "0" * len(subtree or "")
        entries = [f"0 {absent}\t{path}" for path, file in changes.items() if file is None]
        entries += [f"{file.git_mode} {self._blob(file)}\t{path}" for path, file in changes.items() if file]
        with self._index(subtree, "") as index:
            self.git(*_OWN_INDEX, "update-index", "-z", "--index-info", stdin=zero_ended(entries), env=index)
            tree = self.git(*_OWN_INDEX, "write-tree", env=index)
        root = self._graft(parent, self.prefix.split("/") if self.prefix else [], tree)
        text = redact(message).replace("\0", "").encode(errors="replace")
        parents = ["-p", parent] if parent else []
        return self.git("commit-tree", "--no-gpg-sign", root, *parents, stdin=text, env=self._identity)

    def _full(self, path: str) -> str:
        return f"{self.prefix}/{path}" if self.prefix else path

    def _blob(self, file: File) -> str:
        if isinstance(file, LargeFile):
            return self.git("hash-object", "-w", "--no-filters", str(file.blob.path))
        return self.git("hash-object", "-w", "--stdin", "--no-filters", stdin=file.data)

    def _subtree(self, root: str | None) -> str | None:
        return self.git.maybe("rev-parse", "--verify", "--quiet", f"{root}:{self.prefix}") if root else None

    def _load_tree(self, tree: str | None) -> Snapshot:
        if tree is None:
            return Snapshot()
        files: dict[str, File] = {}
        small = []
        for row in _split(self.git.data("ls-tree", "-r", "-z", "--long", "--full-tree", tree)):
            about, path = row.split("\t", 1)
            mode, kind, name, size = about.split()
            if kind == "blob" and size.isdigit() and int(size) >= LARGE_BYTES:
                files[path] = LargeFile(self._large_blob(name), mode == EXECUTABLE_MODE)
            elif kind == "blob":
                small.append((path, mode, name))
        contents = self.git.objects([name for _, _, name in small])
        for (path, mode, name), data in zip(small, contents, strict=True):
            if data is None:
                raise UpperError(f"Git has lost the object {name}, which holds {self._full(path)}", self.location)
            files[path] = File(data, mode == EXECUTABLE_MODE, mode == LINK_MODE)
        return Snapshot(files)

    def _load_large_blob(self, name: str) -> Blob:
        return blob_written_by(lambda path: self.git.save_object(name, path))

    @contextmanager
    def _index(self, tree: str | None, prefix: str) -> Iterator[dict[str, str]]:
        with scratch_dir() as folder:
            index = {"GIT_INDEX_FILE": str(folder / "index"), **_LITERAL}
            if tree:
                self.git(*_OWN_INDEX, "read-tree", *([f"--prefix={prefix}/"] if prefix else []), tree, env=index)
            yield index

    def _graft(self, outer: str | None, path: list[str], tree: str) -> str:
        """`outer` with `tree` put at `path`."""
        if not path:
            return tree
        listing = _split(self.git.data("ls-tree", "-z", "--full-tree", outer)) if outer else []
        rows = {name: about for about, name in (row.split("\t", 1) for row in listing)}
        inner = rows[path[0]].split()[2] if " tree " in rows.get(path[0], "") else None
        rows[path[0]] = f"040000 tree {self._graft(inner, path[1:], tree)}"
        return self.git(
            "mktree", "-z", "--missing", stdin=zero_ended(f"{about}\t{name}" for name, about in rows.items())
        )

    @cached_property
    def _identity(self) -> dict[str, str]:
        """The user's own, where they have set one."""
        settings = self.git.maybe("config", "--get-regexp", r"^user\.(name|email)$") or ""
        configured = {line.split()[0] for line in settings.splitlines() if len(line.split()) > 1}
        defaults = {"name": "upper", "email": "upper@localhost"}
        return {
            variable: os.environ.get(variable) or value
            for field, value in defaults.items()
            for variable in (f"GIT_AUTHOR_{field.upper()}", f"GIT_COMMITTER_{field.upper()}")
            if f"user.{field}" not in configured
        }


def folder_in_mark(mark: str | None) -> Path | None:
    """The folder of the repair that created a branch, where its mark says."""
    folder = (mark or "").partition(" for ")[2]
    return Path(unquote(folder, errors="surrogateescape")) if folder else None


def _split(data: bytes) -> list[str]:
    return [os.fsdecode(item) for item in data.split(b"\0") if item]
