"""Make a trial fit to store or to show a judge: no secrets, nothing that cannot be encoded, nothing huge."""

import sys
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from upper.evaluate.grading.checks import Observed
from upper.results.trial import Trial
from upper.system.secrets import MASK, known_secrets, redact
from upper.system.text import clip

_MAX_CHARACTERS = 256_000
_MAX_ENTRIES = 2000
_FREE_TEXT = (
    "title",
    "checks",
    "assertions",
    "prompt",
    "response",
    "transcript",
    "error",
    "load_error",
    "stderr",
    "details",
    "files",
)
_OURS = ("id", "role", "status")


def masked(trial: Trial) -> Trial:
    if len(entries := trial.transcript) > _MAX_ENTRIES:
        trial = trial.model_copy(update={"transcript": entries[: _MAX_ENTRIES // 2] + entries[-_MAX_ENTRIES // 2 :]})
    secrets = known_secrets()
    return trial.model_copy(update={name: _clean(getattr(trial, name), secrets) for name in _FREE_TEXT})


def for_judges(seen: Observed) -> Observed:
    """Uncut, since each judge has limits of its own."""
    reply, transcript, turns = _clean(
        [seen.reply, list(seen.transcript), dict(seen.completed_turns)], known_secrets(), sys.maxsize
    )
    return replace(seen, reply=reply, transcript=transcript, completed_turns=turns)


def _clean(value: Any, secrets: list[str], limit: int = _MAX_CHARACTERS) -> Any:
    if isinstance(value, str):
        text = clip(redact(value, secrets), limit)
        return text if text.isascii() else text.encode(errors="replace").decode()
    if isinstance(value, bytes):
        for secret in secrets:
            value = value.replace(secret.encode(errors="replace"), MASK.encode())
        return value
    if isinstance(value, list):
        return [_clean(item, secrets, limit) for item in value]
    if isinstance(value, dict):
        return {_clean(key, secrets, limit): _clean(item, secrets, limit) for key, item in value.items()}
    if isinstance(value, BaseModel):
        changes = {
            name: _clean(item, secrets, limit) for name, item in vars(value).items() if item and name not in _OURS
        }
        return value.model_copy(update=changes)
    return value
