"""What a check looks for in an agent's work, in one form for every kind of check."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace

_REGEX_SYNTAX = re.compile(r"\(\?[a-zA-Z]*[:)]|\[(?:\\.|[^\]])*\]|\{\d*,?\d*\}|\\[a-zA-Z]|(?<!\\)[.|()*+?^$]")
_OPTIONAL_SEPARATOR = re.compile(r",\?|\[[, ]+\]\?")


@dataclass(frozen=True)
class Expected:
    """Each kind of rule and judge gives one from its `expects()`. The guards know checks in no other way."""

    required: list[str] = field(default_factory=list)
    alternatives: list[list[str]] = field(default_factory=list)
    """One text of each list is enough."""
    forbidden: list[str] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    """Descriptions of a good result, which a model judge is shown."""
    golden_files: list[bytes] = field(default_factory=list)
    judge_scripts: list[bytes] = field(default_factory=list)

    @classmethod
    def together(cls, parts: Iterable["Expected"]) -> "Expected":
        whole = cls()
        for part in parts:
            for each in fields(cls):
                getattr(whole, each.name).extend(getattr(part, each.name))
        return whole

    @classmethod
    def of_patterns(cls, every: list[str], some: list[str], none: list[str]) -> "Expected":
        """From regular expressions, of which only the literal parts can be known."""
        expected = cls()
        for pattern in (*every, *some):
            if pattern.count("|") > 1:
                expected.alternatives.append(_literals(pattern))
            else:
                expected.required.extend(_literals(pattern))
        for pattern in none:
            expected.forbidden.extend(_literals(pattern))
        return expected

    @property
    def keywords(self) -> list[str]:
        """Every text that helps a reply to pass just by being in it."""
        keywords = list(self.required)
        for choices in self.alternatives:
            keywords += choices
        return keywords

    def inverted(self) -> "Expected":
        """For a rule that must not hold."""
        return replace(self, required=self.forbidden, alternatives=[], forbidden=self.keywords)


def _literals(pattern: str) -> list[str]:
    plain = _OPTIONAL_SEPARATOR.sub("", pattern).replace("[.]", "\\.")
    return [re.sub(r"\\(.)", r"\1", part) for part in _REGEX_SYNTAX.split(plain) if part.strip()]
