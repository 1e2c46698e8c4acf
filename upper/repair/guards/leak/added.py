"""The text that a patch adds to the skill, and the text that the skill had."""

import base64
import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property

from upper.repair.guards.change import Change
from upper.repair.guards.leak.notes import developer_notes
from upper.repair.guards.leak.words import Tokens, joined, shingles, terms, tokens
from upper.skill.syntax import language_of
from upper.system.text import clip

_ITEM = re.compile(r"\s*(?:[-*+]\s|\d+[.)、]\s|#+\s|\|)")
_NUMBERING = re.compile(r"^\s*(?:#+\s*)?\d+[.)、]\s")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}={0,2}")
_CODE = (".ts", ".rb", ".go", ".rs", ".pl", ".php", ".ps1", ".csv", ".tsv", ".jsonl")
_WINDOW = 4


@dataclass(frozen=True)
class Passage:
    """Neighbouring added lines."""

    path: str
    line: int
    lines: tuple[str, ...]
    is_code: bool
    is_note: bool = False
    """In a file for the skill's developers, to which the instructions do not lead."""

    @cached_property
    def text(self) -> str:
        return "\n".join(_NUMBERING.sub("", line) + _decoded(line) for line in self.lines)

    @cached_property
    def tokens(self) -> Tokens:
        return tokens(self.text)

    @cached_property
    def phrase(self) -> str:
        return joined(self.tokens)

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms(self.tokens)

    def part(self, start: int, end: int) -> "Passage":
        return replace(self, line=self.line + start, lines=self.lines[start:end])

    def closest_line(self, words: Tokens) -> "Passage":
        """The line that shares the most with these words."""
        wanted = set(shingles(words))
        shared = [len(wanted.intersection(shingles(tokens(line)))) for line in self.lines]
        at = shared.index(max(shared))
        return self.part(at, at + 1)

    def statements(self) -> Iterator["Passage"]:
        """Each line, then each stretch that can make one point: a list item, a paragraph, a branch with its body."""
        for start, line in enumerate(self.lines):
            if line.strip():
                yield self.part(start, start + 1)
        for start, line in enumerate(self.lines):
            end = start + 1
            while line.strip() and end < min(start + _WINDOW, len(self.lines)) and self._goes_on(start, end):
                end += 1
            if end > start + 1:
                yield self.part(start, end)

    def _goes_on(self, start: int, at: int) -> bool:
        first, line = self.lines[start], self.lines[at]
        if (
            _indent(line) > _indent(first)
            or first.rstrip().endswith((":", "："))
            or (first[0] == "#" and not self.is_code)
        ):
            return True
        return bool(line.strip()) and (self.is_code or not _ITEM.match(line))

    def __str__(self) -> str:
        return f'{self.path}:{self.line} ("{clip(" ".join(" ".join(self.lines).split()), 160)}")'


class Known:
    """What the skill said before the patch. Saying it again, anywhere, is no leak."""

    def __init__(self, change: Change, user_words: str = "") -> None:
        texts = {path: f"{path}\n{file.text or ''}" for path, file in change.old.items() if change.in_skill(path)}
        notes = developer_notes(change.old)
        self.text = "\n".join(texts.values())
        self.instructions = "\n".join(text for path, text in texts.items() if path not in notes)
        self.lines = {line.strip() for line in self.text.split("\n")}
        self.tokens = tokens(self.text)
        self.phrase = joined(self.tokens)
        self.terms = terms(self.tokens)
        self.shingles = set(shingles(self.tokens))
        self.user_tokens = tokens(user_words)
        self.user_phrase = joined(self.user_tokens)

    def user_said(self, words: Tokens) -> bool:
        """The user may give a rule or a fact. That does not free an example's input, so this is asked apart."""
        return joined(words) in self.user_phrase


def added_passages(change: Change, known: Known) -> list[Passage]:
    passages = []
    notes = developer_notes(change.new)
    for path in change.skill_paths:
        text = change.new.text(path) or ""
        old, new = (change.old.text(path) or "").split("\n"), text.split("\n")
        is_code = language_of(path, text) is not None or path.endswith(_CODE)
        for start, end in _added_spans(old, new):
            if any(line.strip() not in known.lines for line in new[start:end]):
                passages.append(Passage(path, start + 1, tuple(new[start:end]), is_code, path in notes))
    return passages


def _added_spans(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Blank lines and brackets match by chance, so they do not part two spans."""
    spans: list[tuple[int, int]] = []
    for tag, _, _, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if tag in ("insert", "replace"):
            if spans and not tokens("".join(new[spans[-1][1] : start])):
                start = spans.pop()[0]
            spans.append((start, end))
    return spans


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _decoded(line: str) -> str:
    """What the line's Base64 holds, if that is text."""
    texts = []
    for blob in _BASE64.findall(line):
        try:
            texts.append(f" {base64.b64decode(blob).decode()}")
        except (binascii.Error, UnicodeDecodeError):
            continue
    return "".join(texts)
