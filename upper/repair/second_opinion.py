"""Put a patch that has passed the gate before the model reviewer, once."""

from pathlib import Path

from pydantic import ValidationError

from upper.models.protocol import ModelError
from upper.models.select import NoModel
from upper.repair.candidate import Candidate
from upper.repair.guards import Change, GuardSettings, Refusal
from upper.repair.guards.reviewer import Opinion, ask_reviewer, review_key
from upper.system.events import activity
from upper.system.files import write_atomic

_LEFT_OUT = "the review by a second model was left out"


def reviewer_refusal(candidate: Candidate, change: Change, settings: GuardSettings) -> Refusal | None:
    """Return the reviewer's objection, which approval lifts. A flag says so where no review could be had."""
    file = candidate.run.repair.folder / "reviews" / f"{review_key(change)}.json"
    opinion = _stored(file)
    # All that the reviewer can bring about is that the user is asked.
    if opinion is None and not candidate.patch.approved:
        opinion = _ask(candidate, change, settings)
        if opinion:
            file.parent.mkdir(exist_ok=True)
            write_atomic(file, opinion.model_dump_json().encode())
    if opinion is None or opinion.refusal is None:
        return None
    candidate.flags.append(f"the reviewer, {opinion.model}, objects: {opinion.reasoning}")
    return opinion.refusal


def _stored(file: Path) -> Opinion | None:
    try:
        return Opinion.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def _ask(candidate: Candidate, change: Change, settings: GuardSettings) -> Opinion | None:
    try:
        model = candidate.run.model
        if model.small:
            candidate.flags.append(f"{_LEFT_OUT}, since {model.name} is too small for it")
            return None
        with activity("A model reviews the patch"):
            return ask_reviewer(model, change, settings, candidate.patch.kept_back)
    except NoModel:
        candidate.flags.append(f"{_LEFT_OUT}, since there is no model; name one with UPPER_FIXER")
    except ModelError as error:
        candidate.flags.append(f"{_LEFT_OUT}: {error.message}")
    return None
