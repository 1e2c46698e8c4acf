"""Read a result, whichever tool wrote it."""

import hashlib
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from upper.results.foreign import read_foreign_file, read_grading_folders, unreadable
from upper.results.foreign_plugin_eval import newest_aggregate
from upper.results.layout import RESULT, TRIALS, case_folders, iteration_number, iterations, output_path
from upper.results.run import Run
from upper.results.state import read_stored
from upper.system.errors import UpperError
from upper.system.events import warn


def read_run(path: Path) -> Run:
    """Read a result file, the folder of one run, or the newest run in a folder of those."""
    if not path.exists():
        raise UpperError("there is no such result", path)
    if path.is_dir() and (path / RESULT).is_file():
        path = path / RESULT
    try:
        run = _read_folder(path) if path.is_dir() else _read_own(path) or read_foreign_file(path)
    except ValidationError as error:
        raise unreadable(error, path) from error
    if run is None:
        raise UpperError(f"this folder holds no {RESULT} and no grading.json", path)
    return run


def _read_folder(folder: Path) -> Run | None:
    if iterations(folder):
        return latest_run(folder)
    aggregate = newest_aggregate(folder)
    if aggregate:
        return read_foreign_file(aggregate)
    return read_grading_folders(folder)


def _read_own(path: Path) -> Run | None:
    """None unless upper wrote this very file."""
    if not (path.parent / TRIALS).is_file():
        return None
    stored = read_stored(path.parent / TRIALS)
    if path.name == TRIALS:
        path = path.with_name(RESULT)
    elif stored.get("result_sha256") != hashlib.sha256(path.read_bytes()).hexdigest():
        return None
    run = Run.model_validate(stored.get("run"))
    folders = case_folders(trial.case_id for trial in run.trials)
    for trial, names in zip(run.trials, stored.get("files", ()), strict=False):
        outputs = path.parent / folders[trial.case_id] / trial.configuration / "outputs"
        for name in names:
            with suppress(OSError):
                trial.files[name] = (outputs / output_path(name)).read_bytes()
    return run.model_copy(update={"path": path, "iteration": iteration_number(path.parent) or run.iteration})


def latest_run(folder: Path) -> Run | None:
    """The newest readable iteration in a state folder."""
    candidates = [path for path in reversed(iterations(folder).values()) if path.is_dir()]
    highest = next((run for path in candidates if (run := _readable(path))), None)
    if highest is None or highest.ended is None:
        return highest
    # `--iteration N` rewrites the low numbers and leaves older, higher ones.
    touched = max(candidates, key=lambda path: path.stat().st_mtime)
    other = _readable(touched) if (iteration_number(touched) or 0) < highest.iteration else None
    return other if other and other.ended and other.ended.timestamp() > highest.ended.timestamp() else highest


def _readable(folder: Path) -> Run | None:
    try:
        return read_run(folder)
    except UpperError as error:
        if any(folder.iterdir()):
            warn(f"Ignoring {error}")
        return None


def newest_plugin_run(suite: Path) -> list[Run]:
    """Return the last result that `claude plugin eval` left in the suite's folder, if there is one."""
    aggregate = newest_aggregate(suite)
    run = _readable(aggregate.parent) if aggregate else None
    return [run] if run else []


def recent_runs(folder: Path, limit: int) -> list[Run]:
    """Newest first."""
    paths = (path for path in reversed(iterations(folder).values()) if path.is_dir())
    return list(islice(filter(None, map(_readable, paths)), limit))
