"""What a repair keeps on disk so that a restart pays for nothing twice: its trials and its versions of the skill."""

import hashlib
import json
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from upper.results.trial import Trial
from upper.skill.snapshot import File, LargeFile, Snapshot
from upper.system.errors import UpperError
from upper.system.files import remove_tree, write_atomic, write_json

FORMAT_VERSION = 2
_DAMAGED = (
    "this stored version of the skill is damaged or missing. "
    "Restore it, or end the repair with `upper discard` and start again"
)


def require_known_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise UpperError(f"this was written by a newer upper (format {version}); upgrade upper to read it", path)


class _StoredTrial(BaseModel):
    format_version: int = FORMAT_VERSION
    stored_at: int
    trial: Trial


class TrialStore:
    """Trials by the fingerprint of what was run, then by the step that asked for them."""

    def __init__(self, folder: Path | None, *, read_only: bool = False) -> None:
        """What is put in a `read_only` store, or one with no folder, stays in memory."""
        self._folder = folder
        self._read_only = read_only
        self._loaded: dict[str, dict[str, Trial]] = {}
        self._lock = threading.RLock()

    def trials(self, fingerprint: str) -> dict[str, Trial]:
        """By step, oldest first."""
        with self._lock:
            if fingerprint not in self._loaded:
                self._loaded[fingerprint] = self._load(fingerprint)
            return dict(self._loaded[fingerprint])

    def put(self, fingerprint: str, step: str, trial: Trial) -> None:
        stored = _StoredTrial(stored_at=time.time_ns(), trial=trial)
        with self._lock:
            earlier = {name: kept for name, kept in self.trials(fingerprint).items() if name != step}
            if self._folder and not self._read_only:
                write_atomic(self._folder / fingerprint / f"{step}.json", stored.model_dump_json())
            self._loaded[fingerprint] = {**earlier, step: trial}

    def forget(self, fingerprint: str) -> None:
        with self._lock:
            if self._folder:
                remove_tree(self._folder / fingerprint)
            self._loaded.pop(fingerprint, None)

    def _load(self, fingerprint: str) -> dict[str, Trial]:
        if self._folder is None:
            return {}
        found = {}
        for path in (self._folder / fingerprint).glob("*.json"):
            try:
                found[path.stem] = _StoredTrial.model_validate_json(path.read_bytes())
            except ValidationError:
                continue  # Cut short by a power failure: it is run again.
            stored = found[path.stem]
            require_known_format(stored.format_version, path)
            # Format 1 did not say when a trial ran. One from an earlier result has the time in its name.
            earlier = re.fullmatch(r"earlier-(\d+)", path.stem)
            if not stored.trial.started_at:
                stored.trial.started_at = int(earlier[1]) if earlier else stored.stored_at
        return {step: found[step].trial for step in sorted(found, key=lambda step: found[step].stored_at)}


class SnapshotStore:
    """Versions by digest. Contents are stored under their hashes, so no agent can load a SKILL.md from here."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, files: Snapshot) -> str:
        listing = self._folder / f"{files.digest}.json"
        if not listing.exists() or not listing.stat().st_size:
            entries = {path: [self._put_file(file), file.executable, file.link] for path, file in files.items()}
            write_json(listing, {"format_version": FORMAT_VERSION, "files": entries})
        return files.digest

    def get(self, digest: str) -> Snapshot:
        listing = self._folder / f"{digest}.json"
        try:
            stored = json.loads(listing.read_bytes())
            require_known_format(stored["format_version"], listing)
            version = Snapshot({path: self._get_file(*entry) for path, entry in stored["files"].items()})
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise UpperError(_DAMAGED, listing) from error
        if version.digest != digest:
            raise UpperError(_DAMAGED, listing)
        return version

    def _get_file(self, name: str, executable: bool, link: bool) -> File:
        stored = File.read(self._folder / name)
        if isinstance(stored, LargeFile):
            return LargeFile(stored.blob, executable)
        return File(stored.data, executable, link)

    def _put_file(self, file: File) -> str:
        name = file.blob.sha256 if isinstance(file, LargeFile) else hashlib.sha256(file.data).hexdigest()
        path = self._folder / name
        if path.exists() and path.stat().st_size == file.size:
            return name
        if isinstance(file, LargeFile):
            # Neither of the two is ever written to again, so they can be one file.
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                os.link(file.blob.path, path)
                return name
        write_atomic(path, file.data)
        return name
