"""How far an audit got, kept on disk so that the next command goes on from there."""

import base64
from pathlib import Path

from pydantic import BaseModel, ValidationError

from upper.findings.tools import SubmitRankedTest
from upper.models.protocol import Message
from upper.results.finding import Finding
from upper.results.state import open_state_dir, state_dir
from upper.results.store import FORMAT_VERSION, require_known_format
from upper.skill.snapshot import File, Snapshot
from upper.system.files import write_json
from upper.system.secrets import redact_data

_FILE = "unfinished-audit.json"


class KeptTest(BaseModel):
    """A test that code has accepted. It is no finding until the second reader has read it."""

    call: SubmitRankedTest
    inputs: dict[str, tuple[str, bool]] = {}
    """By path, the bytes in base64 and whether it is executable. The folder that they were copied from is gone."""

    @classmethod
    def of(cls, call: SubmitRankedTest, files: Snapshot) -> "KeptTest":
        inputs = {path: (base64.b64encode(file.data).decode(), file.executable) for path, file in files.items()}
        return cls(call=call, inputs=inputs)

    @property
    def input_files(self) -> Snapshot:
        return Snapshot({path: File(base64.b64decode(data), mode) for path, (data, mode) in self.inputs.items()})


class Progress(BaseModel):
    format_version: int = FORMAT_VERSION
    files: str = ""
    """The digest of the version under audit."""
    kept: dict[str, KeptTest] = {}
    refused: dict[str, Finding] = {}
    """Like `kept`, by the path that the model gave its test."""
    questions: list[Finding] = []
    hunt_ended: bool = False
    """Only the second reading is left."""
    model: str = ""
    messages: list[Message] = []
    """The conversation with `model`, if it can go on."""


class ProgressFile:
    """One for each skill, shared by `fix` and `add-evals`."""

    def __init__(self, root: Path, state_override: Path | None) -> None:
        self._root = root
        self._override = state_override

    def load(self, files: Snapshot) -> Progress:
        """Return the progress on this version. From another version only the kept tests carry over."""
        path = self._path
        try:
            stored = Progress.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            return Progress(files=files.digest)
        require_known_format(stored.format_version, path)
        if stored.files == files.digest:
            return stored
        return Progress(files=files.digest, kept=stored.kept)

    def save(self, progress: Progress) -> None:
        # A kept test must run again as it was written, and has passed the check for credentials.
        kept = progress.model_dump(mode="json", include={"kept"})
        rest = redact_data(progress.model_dump(mode="json", exclude={"kept"}))
        write_json(open_state_dir(self._root, self._override) / _FILE, rest | kept)

    def delete(self) -> None:
        """Call this once the audit's findings are stored elsewhere."""
        self._path.unlink(missing_ok=True)

    @property
    def _path(self) -> Path:
        return state_dir(self._root, self._override) / _FILE
