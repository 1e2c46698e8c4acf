"""Where things lie in an `iteration-N` folder."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

RESULT = "result.json"
TRIALS = "trials.json"
_ITERATION = re.compile(r"iteration-([0-9]{1,9})")
_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|\ud800-\udfff]|\.\.|^[.\s]|[.\s]$')
_TAKEN = (RESULT, TRIALS, "benchmark.json", "benchmark.md", "skill.md")
_REPORTS = tuple(f"report.{ending}" for ending in ("json", "xml", "html", "md"))
_MAX_NAME_BYTES = 200


def iteration_number(folder: Path) -> int | None:
    return int(match[1]) if (match := _ITERATION.fullmatch(folder.name)) else None


def iterations(folder: Path) -> dict[int, Path]:
    """Lowest first."""
    found = ((iteration_number(path), path) for path in folder.glob("iteration-*"))
    return dict(sorted((number, path) for number, path in found if number is not None))


def next_iteration(folder: Path) -> int:
    return max(iterations(folder), default=0) + 1


def case_folders(case_ids: Iterable[str]) -> dict[str, str]:
    """A folder name for each id: the id itself wherever every file system can hold it."""
    taken = {*_TAKEN, *_REPORTS}
    folders: dict[str, str] = {}
    for case_id in dict.fromkeys(case_ids):
        name = _UNSAFE.sub("_", case_id).encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
        if not name or name != case_id or name.casefold() in taken:
            name += "-" + hashlib.sha256(case_id.encode(errors="replace")).hexdigest()[:8]
        taken.add(name.casefold())
        folders[case_id] = name
    return folders


def output_path(name: str) -> str:
    """A trial's file under `outputs/`. No agent may mistake it for a skill, nor Git for a repository."""
    parts = [part.replace("\0", "_") for part in PurePosixPath(name).parts if part.strip("/.")] or ["unnamed"]
    return "/".join(f"{part}.txt" if part.casefold() in ("skill.md", ".git") else part for part in parts)
