"""Choose the requests on which two versions are compared. Whoever wrote the patch has seen none of them."""

from pathlib import Path

from pydantic import BaseModel

from upper.evaluate.fingerprint import fingerprint_of
from upper.improve.better import REQUESTS
from upper.improve.requests import FreshRequest, as_case, without_checks, write_requests
from upper.improve.review.feedback import FeedbackStore
from upper.models.protocol import Model
from upper.repair.candidate import Candidate
from upper.results.state import read_stored
from upper.suite.model import Case
from upper.system.events import activity
from upper.system.files import write_json


class _Stored(BaseModel):
    format_version: int = 1
    requests: list[FreshRequest] = []


def choose_requests(candidate: Candidate, wish: str, writer: Model) -> list[str]:
    """Return the ids of the suite's cases that the fixer has not seen, then of fresh requests to make up the number."""
    commented = _commented_cases(candidate.run.repair.state)
    chosen = [case for case in _unseen_cases(candidate) if case not in commented]
    file = _file(candidate, wish)
    stored = _read(file)
    chosen += [request.id for request in stored.requests if request.id not in commented]
    if len(chosen) < REQUESTS:
        with activity("Writing fresh requests"):
            written = write_requests(writer, candidate.old.subject, wish, REQUESTS - len(chosen), stored.requests)
        stored.requests += written
        write_json(file, stored.model_dump())
        chosen += [request.id for request in written]
    return chosen[:REQUESTS]


def cases_for(candidate: Candidate, wish: str, ids: list[str]) -> list[Case]:
    """Return the chosen requests as cases without checks."""
    known = {name: without_checks(case) for name, case in candidate.old.cases.items()}
    for request in _read(_file(candidate, wish)).requests:
        known[request.id] = as_case(request, candidate.old.subject)
    return [known[name] for name in ids if name in known]


def _unseen_cases(candidate: Candidate) -> list[str]:
    if candidate.patch.author != "fixer":
        return []  # A person or a host agent can read the whole suite.
    seen = candidate.run.repair.journal.seen
    unseen = []
    for case in candidate.old.cases.values():
        if case.id not in seen and case.should_trigger is None and not case.needs_service:
            unseen.append(case.id)
    return sorted(unseen, key=fingerprint_of)


def _commented_cases(state: Path) -> set[str]:
    """A request that the author has commented on has gone to the fixer with that comment."""
    store = FeedbackStore(state)
    cases = set()
    for pair_id, note in store.read().notes.items():
        pair = store.pair(pair_id) if note.comment.strip() else None
        if pair:
            cases.add(pair.case_id)
    return cases


def _file(candidate: Candidate, wish: str) -> Path:
    return candidate.run.repair.folder / "requests" / f"{fingerprint_of(wish)}.json"


def _read(file: Path) -> _Stored:
    return _Stored.model_validate(read_stored(file)) if file.is_file() else _Stored()
