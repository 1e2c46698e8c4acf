"""Typed access to a mapping in a suite file.

A fault is reported with its line and reading goes on with a harmless value, so one pass finds every fault.
"""

import os
import re
from collections.abc import Sequence
from typing import Any, TypeVar

from upper.skill.document import Node
from upper.skill.snapshot import Snapshot
from upper.suite.check_keys import PLACES
from upper.suite.loading import Source, leaves
from upper.suite.model import Asset
from upper.suite.patterns import compile_pattern
from upper.suite.spelling import is_another_name, meant
from upper.system.errors import UpperError
from upper.system.text import SWITCH_WORDS, clip

Choice = TypeVar("Choice", bound=str)
# A comment has a space after its #; an issue number, a colour or a channel has none.
_CUT_OFF = re.compile(r"[ \t]+(#[^\s#]\S*)")


class Fields:
    """`keys` and `notes` are the known keys, split by spaces. A key that resembles one of `notes` is no error.

    Any other unknown key is a warning, or with `strict` an error.
    """

    def __init__(
        self, source: Source, node: Node, where: str, keys: str, notes: str = "", *, strict: bool = False
    ) -> None:
        self._strict = strict
        self.source = source
        self.line = node.line
        self.where = where
        self.entries: dict[str, Node] = {}
        self._misshapen = not isinstance(node.value, dict) and not node.is_null
        if isinstance(node.value, dict):
            self._take(node.value, keys.split(), notes.split())
        elif self._misshapen:
            example = ", ".join(keys.split()[:4])
            self.error(f"{f'`{where}`' if where else 'this'} must be a mapping, with keys such as {example}")

    def _take(self, entries: dict[str, Node], keys: list[str], notes: list[str]) -> None:
        for key, node in entries.items():
            if key in keys or key in notes:
                self.entries[key] = node
            elif right := self._meant(key, tuple(known for known in keys if known not in entries)):
                self.source.report("error", f"unknown key {self.name(key)}; did you mean `{right}`?", node.line)
                self.entries[right] = node
            elif self._strict:
                self.source.report("error", f"unknown key {self.name(key)}; use {', '.join(keys)}", node.line)
            # Ignoring a check would pass its case. In an evals.json, other tools may have their own use for the name.
            elif key in PLACES and not self.source.path.lower().endswith(".json"):
                message = f"{self.name(key)} belongs {PLACES[key]}; check its indentation"
                self.source.report("error", message, node.line)
            else:
                self.source.report("warning", f"unknown key {self.name(key)} is ignored", node.line)

    def _meant(self, key: str, absent: tuple[str, ...]) -> str | None:
        """Each tool adds keys of its own to an evals.json, so only a slip of the hand counts there."""
        if self.source.path.lower().endswith(".json"):
            absent = tuple(known for known in absent if not is_another_name(key, known))
        return meant(key, absent)

    def name(self, key: str) -> str:
        return f"`{self._below(clip(key, 80))}`"

    def _below(self, key: str) -> str:
        return f"{self.where}.{key}" if self.where else key

    def line_of(self, key: str | None) -> int:
        return self.entries[key].line if key in self.entries else self.line

    def error(self, message: str, key: str | None = None) -> None:
        self.source.report("error", message, self.line_of(key))

    def warn(self, message: str, key: str | None = None) -> None:
        self.source.report("warning", message, self.line_of(key))

    def has(self, key: str) -> bool:
        return key in self.entries and not self.entries[key].is_null

    def present(self, keys: str) -> list[str]:
        return [key for key in keys.split() if self.has(key)]

    def need(self, *keys: str) -> None:
        for key in keys:
            self.need_any(key)

    def need_any(self, keys: str) -> None:
        values = [self.entries[key].value for key in self.present(keys)]
        if not self._misshapen and not any(value.strip() if isinstance(value, str) else value for value in values):
            self.error(f"{' or '.join(map(self.name, keys.split()))} is missing or empty", keys)

    def need_one(self, keys: str) -> None:
        self.need_any(keys)
        if len(both := self.present(keys)) > 1:
            self.error(f"give {self.name(both[0])} or {self.name(both[1])}, not both", both[1])

    def text(self, key: str) -> str | None:
        return self.scalar(key, self.entries[key]) if self.has(key) else None

    def required(self, key: str) -> str:
        self.need(key)
        return self.text(key) or ""

    def scalar(self, key: str, node: Node) -> str | None:
        if isinstance(node.value, str):
            if node.plain and (cut := _CUT_OFF.match(self.source.text, node.end)) and isinstance(node.data(), str):
                advice = "put the value in quotes, or a space after the # of a comment"
                message = f"{self.name(key)} ends before `{clip(cut[1], 40)}`, which YAML reads as a comment; {advice}"
                self.source.report("warning", message, node.line)
            return node.value
        kind = "a list" if isinstance(node.value, list) else "a mapping"
        advice = "put it in quotes if it holds a colon or starts with a bracket"
        self.source.report("error", f"{self.name(key)} takes text, not {kind}; {advice}", node.line)
        return None

    def items(self, key: str) -> list[Node]:
        if not self.has(key):
            return []
        if isinstance(value := self.entries[key].value, list):
            return value
        self.error(f"{self.name(key)} must be a list", key)
        return []

    def lined_texts(self, key: str, *, blank: bool = False) -> list[tuple[str, int]]:
        found = [(text, node.line) for node in self.items(key) if (text := self.scalar(key, node)) is not None]
        for text, line in found:
            if not blank and not text.strip():
                self.source.report("error", f"{self.name(key)} has a blank entry; quote text that starts with #", line)
        return found

    def texts(self, key: str, *, blank: bool = False) -> list[str]:
        return [text for text, _ in self.lined_texts(key, blank=blank)]

    def mapping(self, key: str) -> dict[str, Node]:
        if not self.has(key):
            return {}
        if isinstance(value := self.entries[key].value, dict):
            return value
        self.error(f"{self.name(key)} must be a mapping", key)
        return {}

    def text_map(self, key: str) -> dict[str, str]:
        return {name: self.scalar(f"{key}.{name}", node) or "" for name, node in self.mapping(key).items()}

    def data(self, key: str) -> Any:
        return self.entries[key].data() if key in self.entries else None

    def data_map(self, key: str) -> dict[str, Any]:
        return {name: node.data() for name, node in self.mapping(key).items()}

    def integer(self, key: str, low: int | None = 0, high: int | None = None) -> int | None:
        if (text := self.text(key)) is None:
            return None
        if re.fullmatch(r"[-+]?[0-9]{1,9}(\.0+)?", text.strip()):
            value = int(float(text))
            if (low is None or value >= low) and (high is None or value <= high):
                return value
        span = "" if low is None else f" of {low} or more" if high is None else f" from {low} to {high}"
        self.error(f"{self.name(key)} must be a whole number{span}, not `{clip(text, 40)}`", key)
        return None

    def fraction(self, key: str) -> float | None:
        if (text := self.text(key)) is None:
            return None
        if re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", text.strip()) and float(text) <= 1:
            return float(text)
        self.error(f"{self.name(key)} must be a number from 0 to 1, not `{clip(text, 40)}`", key)
        return None

    def flag(self, key: str) -> bool | None:
        if (text := self.text(key)) is not None and text.lower() not in SWITCH_WORDS:
            self.error(f"{self.name(key)} must be true or false, not `{clip(text, 40)}`", key)
        return SWITCH_WORDS.get((text or "").lower())

    def choice(self, key: str, options: Sequence[Choice]) -> Choice | None:
        text = self.text(key)
        return self._chosen(key, text, options, self.line_of(key)) if text else None

    def choices(self, key: str, options: Sequence[Choice]) -> list[Choice]:
        return [found for text, line in self.lined_texts(key) if (found := self._chosen(key, text, options, line))]

    def _chosen(self, key: str, text: str, options: Sequence[Choice], line: int) -> Choice | None:
        if (found := next((option for option in options if option == text), None)) is None:
            self.source.report("error", f"{self.name(key)} takes {', '.join(options)}, not `{clip(text, 40)}`", line)
        return found

    def section(self, key: str, keys: str) -> "Fields":
        """An absent section reads as an empty one."""
        return Fields(self.source, self.entries.get(key) or Node({}, self.line), self._below(key), keys)

    def sections(self, key: str, keys: str) -> list["Fields"]:
        return [Fields(self.source, node, self._below(key), keys) for node in self.items(key)]

    def patterns(self, key: str) -> list[str]:
        return [self.pattern(text, line) for text, line in self.lined_texts(key)]

    def pattern(self, text: str, line: int) -> str:
        try:
            compile_pattern(text)
        except ValueError as error:
            message = f"invalid pattern `{clip(text, 80)}`: {clip(str(error), 120)}"
            self.source.report("error", f"{message} (RE2 has no lookaround or backreferences)", line)
        return text

    def workspace_path(self, key: str) -> str | None:
        text = self.text(key)
        return self.within_workspace(key, text, self.line_of(key)) if text else None

    def workspace_paths(self, key: str) -> list[str]:
        return [self.within_workspace(key, text, line) for text, line in self.lined_texts(key)]

    def within_workspace(self, key: str, text: str, line: int) -> str:
        if leaves(os.path.normpath(text.replace("\\", "/"))) or re.match(r"[/\\]|~/|[A-Za-z]:[/\\]", text):
            self.source.report("error", f"{self.name(key)}: `{clip(text, 80)}` leaves the workspace", line)
        elif "\0" in text:
            self.source.report("error", f"{self.name(key)}: a path cannot hold a null character", line)
        return text

    def existing(self, key: str, kind: str = "file") -> str | None:
        """The path, from the skill root, of a file or folder that is there."""
        if not (written := self.text(key)):
            return None
        loading = self.source.loading
        path = loading.named(written)
        if loading.is_folder(path) if kind == "folder" else loading.is_file(path):
            return path
        self.error(f"{self.name(key)}: {self.not_found(written, kind)}", key)
        return None

    def not_found(self, written: str, kind: str = "file") -> str:
        loading = self.source.loading
        message = f"there is no {kind} `{clip(written, 200)}`"
        for folder in (os.path.dirname(self.source.path), "evals"):
            path = loading.normal(os.path.join(folder, written))
            if loading.base == "." and path != loading.named(written) and os.path.exists(loading.locate(path)):
                return f"{message}; paths start at the skill's folder, so write `{path}`"
        return message

    def asset(self, key: str, label: str = "") -> Asset | None:
        if (path := self.existing(key)) is None:
            return None
        loading = self.source.loading
        # A script or reference that SKILL.md cites is the skill's too, and the skill would break without it.
        if path not in loading.paths and path not in loading.instructions:
            loading.own(path)
        return Asset(path=path, data=self.read_file(key, path), label=label)

    def read_file(self, key: str, path: str) -> bytes:
        try:
            return self.source.loading.data(path)
        except (OSError, UpperError) as error:
            self.error(f"{self.name(key)}: cannot read `{path}`: {error}", key)
            return b""

    def read_folder(self, key: str, path: str) -> Snapshot:
        try:
            return self.source.loading.folder(path)
        except (OSError, UpperError) as error:
            self.error(f"{self.name(key)}: cannot read `{path}`: {error}", key)
            return Snapshot()
