"""Run git without touching what the user has staged or checked out."""

import errno
import io
import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from upper.system.errors import UpperError

# A hook or `git rebase -x` that starts upper sets these for another repository.
REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
)
_SETTINGS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}


class GitError(UpperError):
    pass


class Git:
    def __init__(self, folder: Path, env: Mapping[str, str] | None = None) -> None:
        try:
            import git
        except ImportError as error:
            raise UpperError("git is not installed, or not on PATH") from error
        self.folder = folder
        self._git = git.Git(folder)
        self._env = {**_SETTINGS, **(env or {})}
        # GitPython can add to a child's environment but not take from it.
        for name in REPOSITORY_VARIABLES:
            os.environ.pop(name, None)

    def attempt(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> tuple[int, bytes, str]:
        """Exit code, standard output and standard error."""
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            result: tuple[int, bytes, str] = self._git.execute(  # type: ignore[call-overload, unused-ignore]
                ["git", *arguments],
                istream=source,
                env={**self._env, **(env or {})},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        return result

    def data(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        code, out, err = self.attempt(*arguments, stdin=stdin, env=env)
        if code and os.strerror(errno.ENOSPC) in err:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.folder))
        if code:
            verb = next(word for word in arguments if not word.startswith("-") and "=" not in word)
            raise GitError(f"git {verb} failed: {err.strip()}", self.folder)
        return out

    def __call__(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.data(*arguments, stdin=stdin, env=env)).rstrip("\n")

    def maybe(self, *arguments: str) -> str | None:
        """None if the command fails."""
        code, out, _ = self.attempt(*arguments)
        return None if code else os.fsdecode(out).rstrip("\n")

    def objects(self, names: Sequence[str]) -> list[bytes | None]:
        """What each name holds, or None if there is no such object. One process reads them all."""
        stream = io.BytesIO(self.data("cat-file", "--batch", stdin=os.fsencode("".join(f"{name}\n" for name in names))))
        sizes = (stream.readline().split()[-1] for _ in names)
        return [stream.read(int(size) + 1)[:-1] if size.isdigit() else None for size in sizes]

    def save_object(self, name: str, target: Path) -> None:
        """Write what a blob holds to a file, without keeping it in memory."""
        with target.open("wb") as file:
            command = ["git", "cat-file", "blob", name]
            env = {**os.environ, **self._env}
            done = subprocess.run(command, cwd=self.folder, env=env, stdout=file, stderr=subprocess.PIPE, check=False)
        if done.returncode:
            raise GitError(f"git cat-file failed: {os.fsdecode(done.stderr).strip()}", self.folder)


def zero_ended(items: Iterable[str]) -> bytes:
    """As git reads them with `-z`."""
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def repository_of(folder: Path) -> Path | None:
    """The top of the work tree that holds `folder`. A repository that Git refuses to open is an error."""
    code, top, complaint = Git(folder).attempt("rev-parse", "--show-toplevel")
    if code == 0:
        return Path(os.fsdecode(top).rstrip("\n"))
    if "not a git repository" in complaint.lower() or "must be run in a work tree" in complaint:
        return None
    raise GitError(f"Git will not open this repository: {complaint.removeprefix('fatal: ').strip()}", folder)
