"""Read the JSON that agents print, whose shape changes between versions."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from upper.models.limits import is_lasting

_AUTH = re.compile(
    r"(?:status|error|code|HTTP)\W{0,3}40[13]\b|^\W*40[13]\b|unauthori[sz]ed|not logged in|/login|authentication"
    r"|(?:invalid|incorrect|missing|no) (?:x-)?api[ _-]?key|auth type|token (?:has )?expired",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(
    r"(?:status|error|code|HTTP)\W{0,3}[45]29\b|^\W*[45]29\b|rate[ _-]?limit|too many requests|usage limit|quota"
    r"|overloaded|at capacity|experiencing high demand",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Json:
    """A value in which a missing or mistyped part reads as empty."""

    value: Any = None

    @classmethod
    def parse(cls, text: str) -> "Json":
        try:
            return cls(json.loads(text))
        except (ValueError, RecursionError):
            return cls()

    def __getitem__(self, key: str) -> "Json":
        return Json(self.mapping.get(key))

    def __iter__(self) -> Iterator["Json"]:
        return map(Json, self.value if isinstance(self.value, list) else [])

    def __bool__(self) -> bool:
        return bool(self.value)

    @property
    def mapping(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def number(self) -> float:
        return self.value if isinstance(self.value, int | float) else 0

    @property
    def count(self) -> int:
        return int(self.number)

    @property
    def content(self) -> str:
        """A string, or the text of a list of content blocks."""
        return self.text or "\n".join(block["text"].text for block in self if block["text"])

    def only(self, *keys: str) -> dict[str, Any]:
        return {key: self.mapping[key] for key in keys if key in self.mapping}


def api_fault(message: str, status: int = 0) -> Literal["auth", "rate_limit"] | None:
    """Tell a refused login, and a limit or overload at the provider, from an agent's other failures."""
    if status in (402, 429, 529) or is_lasting(message):
        return "rate_limit"
    if status:
        return "auth" if status in (401, 403) else None
    if _RATE_LIMIT.search(message):
        return "rate_limit"
    return "auth" if _AUTH.search(message) else None
