"""What a step tells the model."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from upper.system.prompts import quote
from upper.system.secrets import redact
from upper.system.text import clip

MAX_CHARACTERS = 40_000


def told(headline: str, details: BaseModel | Sequence[object] | str | None = None, *, root: Path | None = None) -> str:
    """The headline is ours. Details hold words of the skill, its cases or the agent under test, so they are quoted.

    Paths are given from `root`, the skill's folder.
    """
    if not details:
        return headline
    if not isinstance(details, str):
        details = json.dumps(to_jsonable_python(details, exclude_none=True), ensure_ascii=False)
    details = details.replace(f"{root}/", "") if root else details
    return f"{headline}\n{quote(clip(redact(details), MAX_CHARACTERS), 'result')}".strip()
