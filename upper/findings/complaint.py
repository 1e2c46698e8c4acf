"""What a user says went wrong, with the files that it went wrong on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from upper.results.finding import Source
from upper.skill.credentials import credentials_in
from upper.skill.snapshot import File, Snapshot
from upper.system.errors import UpperError
from upper.system.secrets import redact

MAX_INPUT_BYTES = 20 * 2**20


@dataclass(frozen=True)
class Complaint:
    text: str
    """All that the model is told: a sentence, a traceback, a bug report or a past conversation."""
    user_words: str
    """The part of it in which the user says what is wrong or right."""
    files: Snapshot = field(default_factory=Snapshot)
    source: Source = "complaint"
    request: str = ""
    """What the user had asked of the agent, in a past conversation."""
    preview: str = ""
    """What is taken from that conversation, for the user to read first."""

    @property
    def key(self) -> str:
        """The same for the same complaint, so that a repair that is run again goes on with it."""
        return self.files.changed({"": File(self.text.encode(errors="replace"))}).digest


def read_complaint(problem: str, files: Sequence[Path] = ()) -> Complaint:
    text = without_credentials(problem).strip()
    if not text:
        raise UpperError("--problem is empty; say what went wrong, and what you expected")
    return Complaint(text, text, read_inputs(files))


def without_credentials(problem: str) -> str:
    """A pasted bug report may hold a key, and its words are quoted in commits."""
    return redact(redact(problem), [found.value for found in credentials_in(problem)])


def read_inputs(paths: Sequence[Path]) -> Snapshot:
    """The files by their own names. A folder brings the files inside it."""
    found: dict[str, File] = {}
    for written in paths:
        for name, file in _read_input(written).items():
            if found.get(name, file) != file:
                raise UpperError(f"--file names two different files called {name}; rename one of them", written)
            found[name] = file
    return Snapshot(found)


def _read_input(written: Path) -> dict[str, File]:
    path = Path(os.path.abspath(os.path.expanduser(written)))
    if not (path.is_file() or path.is_dir()):
        raise UpperError("--file: there is no such file or folder", written)
    try:
        _require_small(path)
        if path.is_file():
            return {path.name: File(path.read_bytes())}
        inside = Snapshot.read(path).items()
    except OSError as error:
        raise UpperError(f"--file cannot be read: {error.strerror}", written) from error
    return {f"{path.name}/{name}": file for name, file in inside if not file.link}


def _require_small(path: Path) -> None:
    size = 0
    for file in [path] if path.is_file() else path.rglob("*"):
        if file.is_file():
            size += file.stat().st_size
        if size > MAX_INPUT_BYTES:
            limit = MAX_INPUT_BYTES // 2**20
            raise UpperError(f"--file is committed with its test, so it may hold {limit} MiB; cut it down", path)
