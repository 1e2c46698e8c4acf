"""Take in feedback from a file: one saved from a static review page, or skill-creator's `feedback.json`."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from upper.improve.pairs import Output, Pair
from upper.improve.review.feedback import FeedbackStore, Note, Notes
from upper.models.structured import describe
from upper.results.layout import iteration_number, iterations
from upper.results.state import read_json
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.text import plural

SKILL_CREATOR_FILE = "feedback.json"
_MAX_OUTPUT_BYTES = 5 * 2**20
_NOT_OUTPUTS = ("transcript.md", "transcript.json", "user_notes.md", "metrics.json")
_OTHER_VERSIONS = ("without_skill", "old_skill")


class _Review(BaseModel):
    run_id: str
    feedback: str | None = None


class _SkillCreatorFeedback(BaseModel):
    reviews: list[_Review]


def import_feedback(file: Path, state: Path) -> int:
    """Return how many notes the file held."""
    if not file.is_file():
        raise UpperError("there is no such file of feedback", file)
    store = FeedbackStore(state)
    value = read_json(file)
    try:
        if isinstance(value, dict) and "reviews" in value:
            notes = _from_skill_creator(_SkillCreatorFeedback.model_validate(value), file, state)
        else:
            notes = Notes.model_validate(value).notes
    except ValidationError as error:
        problem = f"this is neither saved from a review page nor skill-creator's feedback: {describe(error)}"
        raise UpperError(problem, file) from error
    unknown = [pair for pair in notes if store.pair(pair) is None]
    if unknown:
        count = plural(len(unknown), "note")
        raise UpperError(f"{count} in this file came from the review page of another skill or state folder", file)
    store.add(notes)
    return len(notes)


def import_skill_creator_feedback(state: Path) -> None:
    """Take in the newest `feedback.json` of the workspace. Earlier ones are about versions that are gone."""
    for folder in [*reversed(iterations(state).values()), state]:
        if (folder / SKILL_CREATOR_FILE).is_file():
            try:
                import_feedback(folder / SKILL_CREATOR_FILE, state)
            except UpperError as error:
                warn(f"Ignoring {error}")
            return


def _from_skill_creator(feedback: _SkillCreatorFeedback, file: Path, state: Path) -> dict[str, Note]:
    # Its static page saves the file among the user's downloads, far from the runs.
    runs: dict[str, Path] = {}
    for folder in [state, *iterations(state).values()]:
        runs |= _run_folders(folder)
    if iteration_number(file.parent) is not None:
        runs |= _run_folders(file.parent)
    notes = {}
    for review in feedback.reviews:
        comment = (review.feedback or "").strip()
        if not comment or any(version in review.run_id for version in _OTHER_VERSIONS):
            continue
        pair = _pair_of(review.run_id, runs.get(review.run_id))
        FeedbackStore(state).keep_pair(pair)
        notes[pair.id] = Note(comment=comment, edited=file.stat().st_mtime_ns // 10**6)
    return notes


def _run_folders(root: Path) -> dict[str, Path]:
    """Return the folders that hold `outputs`, by skill-creator's id: their path, with hyphens for slashes."""
    folders = {}
    for pattern in ("*/outputs", "*/*/outputs", "*/*/*/outputs"):
        for outputs in root.glob(pattern):
            folders["-".join(outputs.parent.relative_to(root).parts)] = outputs.parent
    return folders


def _pair_of(run_id: str, folder: Path | None) -> Pair:
    if folder is None:
        return Pair(case_id=run_id, request="", old=None, new=Output(reply=f"(The run {run_id} was not found.)"))
    files = {}
    for path in sorted((folder / "outputs").iterdir()):
        wanted = path.is_file() and not path.is_symlink() and path.name not in _NOT_OUTPUTS
        if wanted and path.stat().st_size <= _MAX_OUTPUT_BYTES:
            files[path.name] = path.read_bytes()
    reply = files.pop("response.md", b"").decode(errors="replace")
    return Pair(case_id=run_id, request=_prompt_of(folder), old=None, new=Output(reply=reply, files=files))


def _prompt_of(folder: Path) -> str:
    for place in (folder, folder.parent, folder.parent.parent):
        if (place / "eval_metadata.json").is_file():
            metadata = read_json(place / "eval_metadata.json")
            if isinstance(metadata, dict) and metadata.get("prompt"):
                return str(metadata["prompt"])
    return ""
