"""The append-only record of a repair. Its state is whatever these records add up to."""

import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from upper.repair.claims import Claim, Mends
from upper.results.finding import Finding
from upper.results.repair import Attempt, Blocker, Cause, Purpose, Spent
from upper.results.store import FORMAT_VERSION, require_known_format
from upper.system.errors import UpperError
from upper.system.secrets import redact_data

Author = Literal["fixer", "user", "upper"]
"""A fixer saw only the cases that it was shown. A user could read them all. upper's own patches add or drop cases."""


class Opened(BaseModel):
    event: Literal["opened"] = "opened"
    skill: str
    private: bool


class Synced(BaseModel):
    """The user's folder was taken in. Until a patch is committed, each of these starts the branch anew."""

    event: Literal["synced"] = "synced"
    commit: str
    folder: str
    base: str | None
    uncommitted: bool
    start: bool
    on: str | None = None
    """The user's branch."""


class Branched(BaseModel):
    event: Literal["branched"] = "branched"
    name: str
    mark: str | None = None
    """Tells this branch from a later one of the same name."""
    prefix: str | None = None
    """Where the skill lies on it."""


class Drafted(BaseModel):
    event: Literal["drafted"] = "drafted"
    path: str
    base: str


class Shown(BaseModel):
    """A fixer saw these cases, so they can never count as held out."""

    event: Literal["shown"] = "shown"
    cases: list[str]


class Patch(BaseModel):
    """`base` and `files` are digests in the snapshot store."""

    event: Literal["proposed"] = "proposed"
    number: int
    purpose: Purpose = "repair"
    summary: str
    cause: Cause = "unknown"
    evidence: str = ""
    base: str
    files: str
    about: list[str] = []
    """The cases that it was written for."""
    kept_back: list[str] = []
    claim: Claim = Mends()
    author: Author = "user"
    origin: str = ""
    """Tells one `try` from another, so that one which was killed is known when it is repeated."""
    user_words: str = ""
    """The complaint that came with a `try`."""
    quotation: str = ""
    """The basis that came with a `try`."""
    left_out: list[str] = []
    """Blocked cases that the gate does not run."""
    rest_of: int | None = None
    """The patch that this one is, without the edit that did harm."""
    flags: list[str] = []
    approved: bool = False
    extra_rounds: int = 0
    max_growth: int | None = None
    suite: str | None = None
    """The suite file that the user named, from the skill's folder if it lies there."""
    engines: list[str] = []
    model: str | None = None
    provider: str | None = None
    judge_model: str | None = None
    fixer: str | None = None
    engine_kwargs: dict[str, str] = {}
    runtime: str | None = None
    runtime_kwargs: dict[str, str] = {}
    runner: str = "upper"
    sandbox: bool = False
    allow_services: bool = False
    confined: bool = False
    unconfined: bool = False


# The fields that a Patch shares with TrialOptions, and their flags.
TRIED_WITH = {
    "engines": "--engine",
    "model": "--model",
    "provider": "--provider",
    "judge_model": "--judge-model",
    "fixer": "--fixer",
    "engine_kwargs": "--engine-kwarg",
    "runtime": "--runtime",
    "runtime_kwargs": "--runtime-kwarg",
    "runner": "--runner",
    "sandbox": "--sandbox",
    "allow_services": "--allow-services",
}


class Decided(BaseModel):
    event: Literal["decided"] = "decided"
    attempt: Attempt


class Paid(BaseModel):
    """What one command spent."""

    event: Literal["paid"] = "paid"
    spent: Spent


class Settled(BaseModel):
    """A verdict on this version was handed over. A later `fix` must see its cases pass again."""

    event: Literal["settled"] = "settled"
    files: str
    at: int = 0
    """In nanoseconds, as trials have it."""


class Began(BaseModel):
    """A `fix` began, which sets the earlier blockers aside."""

    event: Literal["began"] = "began"
    at: int
    retired: list[str] = []
    """The fingerprints whose trials so far no longer count."""


class Stuck(BaseModel):
    """Something stands in the way of these cases, on the version `files`."""

    event: Literal["stuck"] = "stuck"
    blocker: Blocker
    files: str
    lapses: bool = True
    """Whether it ends once its cases meet the target."""


class Found(BaseModel):
    finding: Finding
    files: str | None = None
    """The digest of its script test and inputs, or of a whole version that holds its eval case."""
    paths: list[str] = []
    """The files that no patch may change."""
    user_words: str = ""


class Searched(BaseModel):
    """What one complaint or audit has found."""

    event: Literal["searched"] = "searched"
    key: str
    fix: int
    """How many times `fix` had begun."""
    found: list[Found]
    folder: str | None = None
    """For an audit, the digest of the user's folder at the time."""
    blocker: Blocker | None = None
    """What kept a complaint's case from running."""


class Cleared(BaseModel):
    """One search found no harm from these patches together."""

    event: Literal["cleared"] = "cleared"
    patches: list[int]


class Closed(BaseModel):
    event: Literal["closed"] = "closed"
    how: Literal["applied", "discarded", "nothing_to_repair"]


Record = (
    Opened
    | Synced
    | Branched
    | Drafted
    | Shown
    | Patch
    | Decided
    | Paid
    | Settled
    | Began
    | Stuck
    | Searched
    | Cleared
    | Closed
)
Kind = TypeVar("Kind", bound=Record)
_RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="event")])


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.first_format = FORMAT_VERSION
        self._records = self._read() if path.exists() else []

    def append(self, record: Record) -> None:
        stamp = {"format_version": FORMAT_VERSION, "time": datetime.now(UTC).isoformat(timespec="seconds")}
        line = json.dumps(stamp | redact_data(record.model_dump(mode="json")), ensure_ascii=False)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a+b") as file:
            torn = file.tell() > 0 and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write(b"\n" * torn + line.encode(errors="replace") + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self._records.append(record)

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [record for record in self._records if isinstance(record, kind)]

    def last(self, kind: type[Kind]) -> Kind | None:
        return next(reversed(self.all(kind)), None)

    def after(self, record: Record) -> list[Record]:
        return self._records[self._records.index(record) + 1 :]

    @property
    def patches(self) -> dict[int, Patch]:
        return {patch.number: patch for patch in self.all(Patch)}

    @property
    def attempts(self) -> list[Attempt]:
        return list({record.attempt.number: record.attempt for record in self.all(Decided)}.values())

    @property
    def searches(self) -> list[Searched]:
        """The latest record of each search."""
        return list({record.key: record for record in self.all(Searched)}.values())

    @property
    def next_number(self) -> int:
        return max([0, *self.patches, *(attempt.number for attempt in self.attempts)]) + 1

    @property
    def undecided(self) -> Patch | None:
        """The patch that was being tested when the last command was cut off."""
        latest = next((record for record in reversed(self._records) if isinstance(record, Patch | Decided)), None)
        return latest if isinstance(latest, Patch) else None

    @property
    def waiting(self) -> list[tuple[Attempt, Patch]]:
        """A patch that was sent several times counts once, with its latest verdict."""
        patches = self.patches
        latest = {patches[a.number].files: (a, patches[a.number]) for a in self.attempts if a.number in patches}
        undecided = (pair for pair in latest.values() if pair[0].verdict in ("inconclusive", "needs_approval"))
        return sorted(undecided, key=lambda pair: pair[0].number)

    def edited_since(self, patch: Patch) -> bool:
        """Whether the user has changed their folder since this patch was last tried."""
        at = self._records.index(patch)
        before = [record.folder for record in self._records[:at] if isinstance(record, Synced)]
        return before[-1] != self.all(Synced)[-1].folder

    @property
    def spent(self) -> Spent:
        paid = [record.spent for record in self.all(Paid)]
        costs = [spent.cost_usd for spent in paid if spent.cost_usd is not None]
        return Spent(
            runs=sum(spent.runs for spent in paid),
            tokens=sum(spent.tokens for spent in paid),
            cost_usd=round(sum(costs), 6) if len(costs) == len(paid) else None,
            seconds=round(sum(spent.seconds for spent in paid), 2),
        )

    @property
    def stuck(self) -> list[Stuck]:
        """The blockers since the last `fix` began."""
        found: list[Stuck] = []
        for record in self._records:
            if isinstance(record, Began):
                found = []
            elif isinstance(record, Stuck):
                found.append(record)
        return found

    @property
    def unreported(self) -> Patch | None:
        """The last patch, if its command was cut off before it gave its outcome."""
        for record in reversed(self._records):
            if isinstance(record, Paid):
                return None
            if isinstance(record, Patch):
                return record
        return None

    @property
    def seen(self) -> set[str]:
        return {case for record in self.all(Shown) for case in record.cases}

    def _read(self) -> list[Record]:
        records = []
        for number, line in enumerate(self._path.read_bytes().split(b"\n"), 1):
            try:
                value = json.loads(line)
            except ValueError:
                continue  # A write that a kill or a full disk cut short; its step is done again.
            if isinstance(value, dict):
                version = value.get("format_version", FORMAT_VERSION)
                require_known_format(version, self._path)
                self.first_format = min(self.first_format, version)
                if version == 1 and value.get("event") == "proposed":
                    value = _patch_from_format_1(value)
            try:
                records.append(_RECORD.validate_python(value))
            except ValidationError as error:
                problem = "this record is damaged; delete its fix folder to start a new repair"
                raise UpperError(problem, self._path, number) from error
        return records


def _patch_from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no claim and no author, and left both to be told from other fields."""
    purpose = stored.get("purpose", "repair")
    claim = {"kind": "mends"}
    if stored.get("unproven"):
        claim = {"kind": "no_harm", "wanted_for": "unproven"}
    elif purpose == "shrink":
        claim = {"kind": "no_harm", "wanted_for": "shrink"}
    elif purpose == "sibling":
        first_case = re.match(r"The repair rested on (.*) alone", str(stored.get("evidence")))
        claim = {"kind": "sibling_case", "of": first_case[1] if first_case else ""}
    author = "user"
    if purpose in ("sibling", "cover", "drop"):
        author = "upper"
    elif stored.get("about"):
        author = "fixer"
    return {**stored, "claim": claim, "author": author}
