"""Checks of a text, with evidence that says what was there instead."""

import difflib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from upper.results.trial import Check, check_id
from upper.suite.model import Asset, PostCondition
from upper.suite.patterns import compile_pattern
from upper.system.secrets import MASK, redact
from upper.system.text import clip, decode

_AROUND = 60
_SEARCHED_CHARACTERS = 20_000


def check(text: str, passed: bool | None, evidence: str = "", content: str = "") -> Check:
    """`content` is whatever else the check depends on that `text` does not spell out."""
    return Check(id=check_id(text + content), text=text, passed=passed, evidence=evidence)


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def excerpt(text: str, limit: int = 240) -> str:
    # Masked first, since a secret that is cut in two is no longer found.
    return quoted(clip(redact(text).strip(), limit))


@dataclass(frozen=True)
class Text:
    name: str
    """Such as `the reply`."""
    value: str
    by_pattern: bool = False

    def checks(self, every: Sequence[str] = (), some: Sequence[str] = (), none: Sequence[str] = ()) -> list[Check]:
        return [*map(self.has, every), *([self.has_any(some)] if some else []), *map(self.lacks, none)]

    def has(self, wanted: str) -> Check:
        text = f"{self.name} {'matches' if self.by_pattern else 'contains'} {self._shown(wanted)}"
        if self._find(wanted) is not None:
            return check(text, True, f"Found {self._shown(wanted)}.")
        return check(text, False, f"{self._shown(wanted)} is missing from {self.name}. {self._instead([wanted])}")

    def has_any(self, options: Sequence[str]) -> Check:
        if len(options) == 1:
            return self.has(options[0])
        listed = ", ".join(map(self._shown, options))
        text = f"{self.name} {'matches' if self.by_pattern else 'contains'} one of {listed}"
        if found := next((option for option in options if self._find(option) is not None), None):
            return check(text, True, f"Found {self._shown(found)}.")
        return check(text, False, f"None of {listed} is in {self.name}. {self._instead(options)}")

    def lacks(self, unwanted: str) -> Check:
        text = f"{self.name} does not {'match' if self.by_pattern else 'contain'} {self._shown(unwanted)}"
        if self._find(unwanted) is None:
            return check(text, True, f"{self._shown(unwanted)} is absent.")
        masked = Text(self.name, redact(self.value), self.by_pattern)
        start, end = masked._find(unwanted) or Text(self.name, masked.value)._find(MASK) or (0, 0)
        context = excerpt(masked.value[max(0, start - _AROUND) : end + _AROUND])
        return check(text, False, f"{self._shown(unwanted)} is forbidden, but {self.name} has it: {context}")

    def equals(self, golden: Asset) -> Check:
        decoded = decode(golden.data)
        wanted = (decoded[0] if decoded else golden.data.decode(errors="replace")).strip()
        text, got = f"{self.name} equals {golden.path}", self.value.replace("\r\n", "\n").strip()
        if got == wanted:
            return check(text, True, "They are equal.", wanted)
        old, new = (redact(side)[:_SEARCHED_CHARACTERS].split("\n") for side in (wanted, got))
        diff = "\n".join(difflib.unified_diff(old, new, "expected", "actual", lineterm="", n=1))
        return check(text, False, f"They differ:\n{clip(diff, 2000)}", wanted)

    def _shown(self, needle: str) -> str:
        return f"/{needle}/" if self.by_pattern else quoted(needle)

    def _find(self, needle: str) -> tuple[int, int] | None:
        if self.by_pattern:
            match = compile_pattern(needle).search(self.value.encode(errors="replace").decode())
            return (match.start(), match.end()) if match else None
        start = self.value.find(needle)
        return None if start < 0 else (start, start + len(needle))

    def _instead(self, wanted: Sequence[str]) -> str:
        if not self.value.strip():
            return "It is empty."
        searched = redact(self.value)[:_SEARCHED_CHARACTERS]
        for needle in () if self.by_pattern else wanted:
            words = [re.escape(word) for word in re.findall(r"[^\W_]+", needle)]
            if words and (near := re.search(r"[\W_]{0,4}".join(words), searched, re.IGNORECASE)):
                return f"It has {quoted(near[0])}, but case, spacing and punctuation must match."
        return f"It reads: {excerpt(self.value)}"


def post_condition_checks(condition: PostCondition, turn: int, reply: str) -> list[Check]:
    text = Text(f"the reply of turn {turn}", reply)
    return text.checks(condition.must_contain_all, condition.must_contain_any, condition.must_not_contain)
