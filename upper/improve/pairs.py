"""One request with the outputs of two versions of a skill."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict

from upper.evaluate.fingerprint import fingerprint_of
from upper.evaluate.trial.stubs import STUBS
from upper.results.trial import Trial
from upper.suite.model import Case

Winner = Literal["old", "new", "tie"]


class _WithFiles(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Output(_WithFiles):
    reply: str
    files: dict[str, bytes] = {}
    tokens: int = 0
    error: str = ""

    @classmethod
    def of(cls, trial: Trial) -> "Output":
        return cls(reply=trial.response, files=trial.produced_files, tokens=trial.usage.tokens, error=trial.error)

    @property
    def content(self) -> tuple[str, dict[str, bytes]]:
        return self.reply, self.files


class Judgement(BaseModel):
    winner: Winner
    reason: str


class Pair(_WithFiles):
    case_id: str
    request: str
    inputs: dict[str, bytes] = {}
    old: Output | None
    """None on a review page that has only one version to show."""
    new: Output
    judgement: Judgement | None = None

    @classmethod
    def of(cls, old: Trial | None, new: Trial, case: Case | None = None) -> "Pair":
        pair = cls(case_id=new.case_id, request=new.prompt, old=old and Output.of(old), new=Output.of(new))
        if case:
            pair.request = "\n\n".join(case.inputs) or new.prompt
            pair.inputs = _input_files(case)
        return pair

    @property
    def id(self) -> str:
        """Made from what is shown, so a vote stays with the very outputs that it was about."""
        return fingerprint_of(self.request, self.old and self.old.content, self.new.content)

    def winner(self, votes: Mapping[str, Winner]) -> Winner | None:
        """Return the author's vote, or where there is none the judge's verdict."""
        if self.id in votes:
            return votes[self.id]
        return self.judgement.winner if self.judgement else None

    @property
    def sides(self) -> dict[str, Winner]:
        """The version under each letter of the review page. It looks random, and is the same on every visit."""
        if self.old is None:
            return {"A": "new"}
        if int(self.id[0], 16) % 2:
            return {"A": "old", "B": "new"}
        return {"A": "new", "B": "old"}


def _input_files(case: Case) -> dict[str, bytes]:
    files = {}
    for path, file in (case.context.repo_fixture or {}).items():
        files[path] = file.data
    for path, data in case.context.files.items():
        if not path.startswith(f"{STUBS}/"):
            files[path] = data
    return files
