"""Rebuild the files that a request worked on, as they were when it was made."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from upper.sessions.episodes import Episode
from upper.sessions.events import Step
from upper.sessions.turns import LARGEST_FILE
from upper.sessions.usage import words_of
from upper.system.git import Git
from upper.system.text import decode, without_mark

_MOST_FILES = 20
_MOST_CANDIDATES = 200
_SUFFIX = r"\.[A-Za-z][A-Za-z0-9]{0,7}"
_FILE_NAME = re.compile(rf"[^\n\0$*?<>|:]{{1,250}}{_SUFFIX}")
# The last pattern is for languages that put no space around a name.
_IN_PROSE = (
    re.compile(rf"[\"'`“‘]([^\n\"'`”’]{{1,250}}{_SUFFIX})[\"'`”’]"),
    re.compile(rf"(?<![\w~./-])([\w~./-]{{1,250}}{_SUFFIX})(?![A-Za-z0-9])"),
    re.compile(rf"(?<![\w~./-])([\w~./-]{{1,250}}{_SUFFIX})\b", re.ASCII),
)
_HOLDS_KEYS = re.compile(r"(?:^|/)\.[^/]|\.(?:pem|key|p12|pfx|kdbx|env)$|credential|secret|token|auth\.json", re.I)


@dataclass
class InputFile:
    path: str
    """Where it was."""
    name: str
    """From the working folder, or only its name if it lay elsewhere."""
    data: bytes
    source: str


@dataclass
class Inputs:
    files: list[InputFile] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """Files that the agent worked on, and that no source has."""


def rebuild_inputs(episode: Episode, script_runs: Sequence[Step], skill_folders: Sequence[str], own: bool) -> Inputs:
    """`own` says that the conversation is the user's own. Someone else's must not choose files from this disk."""
    sources = _Sources(episode, own)
    handed_over = _handed_to(script_runs)
    read = [step.path for step in episode.turns[0].steps if step.path and not step.writes]
    paths = list(dict.fromkeys([*handed_over, *sources.named_by_user, *read]))
    inputs = Inputs()
    for path in paths[:_MOST_CANDIDATES]:
        name = sources.name_of(path)
        if len(inputs.files) == _MOST_FILES or path.startswith(tuple(f"{folder}/" for folder in skill_folders)):
            continue
        found = sources.find(path, handed_over=path in handed_over)
        if found:
            while any(name == file.name for file in inputs.files):
                name = f"other/{name}"
            inputs.files.append(InputFile(path, name, *found))
        elif path in read or (path in sources.named_by_user and (path in handed_over or os.path.isfile(path))):
            inputs.missing.append(name)
    return inputs


class _Sources:
    def __init__(self, episode: Episode, own: bool) -> None:
        self.episode = episode
        self.request = episode.turns[0]
        self.own = own
        self.named_by_user = list(_named_in_requests(episode))

    def name_of(self, path: str) -> str:
        if self._in_working_folder(path):
            return posixpath.relpath(path, self.request.cwd)
        return posixpath.basename(path)

    def find(self, path: str, handed_over: bool) -> tuple[bytes, str] | None:
        """The file's bytes, and where they come from. A transcript loses encodings and line ends, so it comes last."""
        in_reach = self._in_working_folder(path)
        if _HOLDS_KEYS.search(self.name_of(path) if in_reach else path):
            return None
        step = self._first_step_on(path)
        if step and step.writes and step.content is not None and handed_over:
            return step.content.encode(), "the conversation, in which the agent wrote it"
        if self.own and (in_reach or path in self.named_by_user):
            unchanged = self._unchanged_on_disk(path)
            if unchanged is not None:
                return unchanged, "the disk, where it is unchanged"
        committed = self._committed(path) if in_reach else None
        seen = step.content if step and not step.writes else self._seen_earlier(path)
        if committed is not None and (seen is None or _same_text(committed, seen)):
            return committed, f"commit {(self.request.commit or '')[:8]}"
        if seen is not None:
            return seen.encode(), "the conversation"
        return None

    def _in_working_folder(self, path: str) -> bool:
        return posixpath.isabs(self.request.cwd) and path.startswith(self.request.cwd.rstrip("/") + "/")

    def _first_step_on(self, path: str) -> Step | None:
        """The first step that wrote the file or read it whole. Later ones may show it changed."""
        for turn in self.episode.turns:
            for step in turn.steps:
                if step.path == path and step.outcome == "done" and (step.writes or step.content is not None):
                    return step
        return None

    def _seen_earlier(self, path: str) -> str | None:
        for turn in reversed(self.episode.earlier):
            for step in reversed(turn.steps):
                if step.path == path and step.outcome == "done" and (step.writes or step.content is not None):
                    return step.content
        return None

    def _unchanged_on_disk(self, path: str) -> bytes | None:
        file = Path(path)
        try:
            if file.is_symlink() or not file.is_file():
                return None
            leaves_folder = not file.resolve().is_relative_to(Path(self.request.cwd).resolve())
            if leaves_folder and path not in self.named_by_user:
                return None
            status = file.stat()
            if status.st_size > LARGEST_FILE or status.st_mtime > self.request.time.timestamp():
                return None
            return file.read_bytes()
        except (OSError, ValueError):
            return None

    def _committed(self, path: str) -> bytes | None:
        commit = self.request.commit or ""
        if not re.fullmatch(r"[0-9a-f]{7,64}", commit) or not os.path.isdir(self.request.cwd) or "\0" in path:
            return None
        git = Git(Path(self.request.cwd))
        name = f"{commit}:./{self.name_of(path)}"
        size = git.maybe("cat-file", "-s", name)
        if size is None or int(size) > LARGEST_FILE:
            return None
        code, data, _ = git.attempt("cat-file", "blob", name)
        return None if code else data


def _named_in_requests(episode: Episode) -> Iterator[str]:
    for turn in [*episode.turns, *reversed(episode.earlier)]:
        for pattern in _IN_PROSE:
            for name in pattern.findall(turn.request):
                yield _absolute(name, turn.cwd)


def _handed_to(script_runs: Sequence[Step]) -> list[str]:
    paths = []
    for step in script_runs:
        for word in words_of(step.command):
            name = word.rpartition("=")[2].strip("<;&|")
            if _FILE_NAME.fullmatch(name):
                paths.append(_absolute(name, step.cwd))
    return paths


def _absolute(name: str, cwd: str) -> str:
    if name.startswith("~/"):
        name = os.path.expanduser(name)
    return posixpath.normpath(posixpath.join(cwd, name))


def _same_text(data: bytes, seen: str) -> bool:
    decoded = decode(data)
    text = decoded[0] if decoded else data.decode(errors="replace")
    return text.splitlines() == without_mark(seen).splitlines()
