"""The author's votes and comments, as they are kept in the state folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from upper.improve.pairs import Pair, Winner
from upper.results.state import read_stored
from upper.system.errors import UpperError
from upper.system.files import write_atomic, write_json
from upper.system.secrets import redact

FORMAT_VERSION = 1
PairId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{20}$")]


class Note(BaseModel):
    """What the author said of one pair."""

    vote: Winner | None = None
    comment: str = ""
    edited: int = Field(0, ge=0)
    """Milliseconds since 1970. Of two notes on one pair, the later stands."""


class Notes(BaseModel):
    """What the page sends, or saves as a file."""

    notes: dict[PairId, Note]


class Feedback(BaseModel):
    format_version: int = FORMAT_VERSION
    notes: dict[PairId, Note] = {}
    handled: dict[str, str] = {}
    """By pair, the comment that a repair has already dealt with."""

    @property
    def votes(self) -> dict[str, Winner]:
        return {pair: note.vote for pair, note in self.notes.items() if note.vote}

    @property
    def open_comments(self) -> dict[str, str]:
        comments = {}
        for pair, note in self.notes.items():
            comment = note.comment.strip()
            if comment and comment != self.handled.get(pair):
                comments[pair] = comment
        return comments


class FeedbackStore:
    """Safe to share between a page's server and a repair in another process."""

    def __init__(self, state: Path) -> None:
        self._folder = state / "review"
        self.file = self._folder / "notes.json"

    def read(self) -> Feedback:
        if not self.file.is_file():
            return Feedback()
        try:
            return Feedback.model_validate(read_stored(self.file))
        except ValidationError as error:
            raise UpperError("these review notes are damaged; mend or delete the file", self.file) from error

    def add(self, notes: Mapping[str, Note]) -> None:
        with self._editing() as feedback:
            for pair, note in notes.items():
                if note.edited >= feedback.notes.get(pair, Note()).edited:
                    feedback.notes[pair] = note.model_copy(update={"comment": redact(note.comment)})

    def mark_handled(self, pair: str, comment: str) -> None:
        with self._editing() as feedback:
            feedback.handled[pair] = comment

    def reopen(self, pair: str) -> None:
        with self._editing() as feedback:
            feedback.handled.pop(pair, None)

    def keep_pair(self, pair: Pair) -> None:
        """Keep the outputs that a note is about, since the trials behind them may be deleted."""
        if not self._pair_file(pair.id).exists():
            write_atomic(self._pair_file(pair.id), pair.model_dump_json())

    def pair(self, pair: str) -> Pair | None:
        try:
            return Pair.model_validate_json(self._pair_file(pair).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def _pair_file(self, pair: str) -> Path:
        return self._folder / "pairs" / f"{pair}.json"

    @contextmanager
    def _editing(self) -> Iterator[Feedback]:
        from filelock import FileLock

        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "notes.lock"):
            feedback = self.read()
            yield feedback
            write_json(self.file, feedback.model_dump())
