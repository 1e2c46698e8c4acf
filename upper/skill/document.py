"""YAML and JSON as one tree that knows its lines and keeps each scalar as it was typed."""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from upper.skill.slips import json_error, yaml_error
from upper.system.errors import UpperError

MAX_DEPTH = 100
MAX_VALUES = 2_000_000
MAX_ALIASED_VALUES = 100_000
MAX_ALIASED_CHARACTERS = 32 * 2**20

_TOO_DEEP = f"values are nested deeper than the limit of {MAX_DEPTH} levels"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]{0,99})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}\n]|[^\s,:\[\]{}"]+')


@dataclass(slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    line: int
    """For the value of a key, the line of the key."""
    start: int = 0
    end: int = 0
    plain: bool = False
    """A scalar without quotes, or a collection without brackets."""

    @property
    def is_null(self) -> bool:
        return self.plain and isinstance(self.value, str) and self.value in _NULLS

    def get(self, key: str) -> "Node | None":
        return self.value.get(key) if isinstance(self.value, dict) else None

    def data(self, *, numbers: bool = True) -> Any:
        """As JSON values. `no` and dates stay text, and without `numbers` so does `1.10`."""
        if isinstance(self.value, list):
            return [item.data(numbers=numbers) for item in self.value]
        if isinstance(self.value, dict):
            return {key: item.data(numbers=numbers) for key, item in self.value.items()}
        if not self.plain:
            return self.value
        if numbers and _DECIMAL.fullmatch(self.value):
            return int(self.value) if _INTEGER.fullmatch(self.value) else float(self.value)
        return None if self.is_null else _BOOLEANS.get(self.value, self.value)


@dataclass(frozen=True)
class _Extent:
    """How much a value holds once its aliases are expanded."""

    values: int = 0
    characters: int = 0
    depth: int = 0


@dataclass(slots=True)
class _Open:
    node: Node
    anchor: str | None
    key: Node | None = None
    values: int = 1
    characters: int = 0
    depth: int = 0


class _Builder:
    """Takes values in document order, without recursion, and stops at the first limit that is passed."""

    def __init__(self) -> None:
        self.root: Node | None = None
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Node, _Extent]] = {}
        self._count = 0
        self._aliased = _Extent()

    def scalar(self, node: Node, anchor: str | None = None) -> None:
        if anchor:
            self._anchors[anchor] = node, _Extent(1, len(node.value))
        self._add(node, 1, len(node.value), 0)

    def open(self, node: Node, anchor: str | None = None) -> None:
        self._check_depth(1, node.line)
        self._open.append(_Open(node, anchor))

    def close(self, end: int) -> None:
        last = self._open.pop()
        last.node.end = end
        if isinstance(last.node.value, dict) and "<<" in last.node.value:
            last.node.value = _merged(last.node.value)
        if last.anchor:
            self._anchors[last.anchor] = last.node, _Extent(last.values, last.characters, last.depth + 1)
        self._add(last.node, last.values, last.characters, last.depth + 1)

    def alias(self, name: str, line: int) -> None:
        if name not in self._anchors:
            raise UpperError(f"*{name} names no earlier anchor; if it is text, put it in quotes", line=line)
        node, size = self._anchors[name]
        self._aliased = _Extent(self._aliased.values + size.values, self._aliased.characters + size.characters)
        if self._aliased.values > MAX_ALIASED_VALUES or self._aliased.characters > MAX_ALIASED_CHARACTERS:
            limit = f"{MAX_ALIASED_VALUES:,} values or {MAX_ALIASED_CHARACTERS >> 20} MiB"
            raise UpperError(f"aliases expand past the limit of {limit}", line=line)
        self._check_depth(size.depth, line)
        self._add(Node(node.value, line, node.start, node.end, node.plain), size.values, size.characters, size.depth)

    def _check_depth(self, more: int, line: int) -> None:
        if len(self._open) + more > MAX_DEPTH:
            raise UpperError(_TOO_DEEP, line=line)

    def _add(self, node: Node, values: int, characters: int, depth: int) -> None:
        self._count += 1
        if self._count > MAX_VALUES:
            raise UpperError(f"the file holds more than the limit of {MAX_VALUES:,} values", line=node.line)
        if not self._open:
            self._finish(node)
            return
        parent = self._open[-1]
        parent.values += values
        parent.characters += characters
        parent.depth = max(parent.depth, depth)
        if isinstance(parent.node.value, list):
            parent.node.value.append(node)
        elif parent.key is None:
            parent.key = node
        elif isinstance(parent.node.value, dict):
            _put(parent.node.value, parent.key, node)
            parent.key = None

    def _finish(self, node: Node) -> None:
        if node.is_null:
            return
        if self.root is not None:
            raise UpperError("a second YAML document starts here; a file holds one", line=node.line)
        self.root = node


def _put(entries: dict[str, Node], key: Node, node: Node) -> None:
    if not isinstance(key.value, str):
        raise UpperError("a key must be text; put a value that starts with { or [ in quotes", line=key.line)
    if key.value in entries:
        first = entries[key.value].line
        raise UpperError(f"duplicate key `{key.value}`; it is already set on line {first}", line=key.line)
    node.line = key.line
    entries[key.value] = node


def _merged(entries: dict[str, Node]) -> dict[str, Node]:
    merge = entries.pop("<<")
    for source in merge.value if isinstance(merge.value, list) else [merge]:
        if not isinstance(source.value, dict):
            raise UpperError("`<<` takes a mapping or a list of mappings", line=merge.line)
        entries = {**source.value, **entries}
    return entries


def parse_yaml(text: str) -> Node | None:
    """None for an empty document. Raises UpperError with a line and no file."""
    builder = _Builder()
    try:
        for event in yaml.parse(text, _LOADER):
            _feed(builder, event)
    except yaml.MarkedYAMLError as error:
        fault = yaml_error(error, text)
        # Newer libyaml has a limit of its own, which it may reach first.
        raise (UpperError(_TOO_DEEP, line=fault.line) if "nesting depth" in fault.message else fault) from error
    except (yaml.YAMLError, UnicodeError) as error:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise UpperError("invalid YAML: the text holds a control character", line=line) from error
    return builder.root


def _feed(builder: _Builder, event: Any) -> None:
    line, start, end = event.start_mark.line + 1, event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.ScalarEvent):
        if event.tag and not event.tag.startswith("tag:yaml.org"):
            raise UpperError(f"YAML reads {event.tag} as a tag; put the text in quotes", line=line)
        plain = not event.style and event.tag != "tag:yaml.org,2002:str"
        builder.scalar(Node(event.value, line, start, end, plain), event.anchor)
    elif isinstance(event, yaml.CollectionStartEvent):
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        builder.open(Node({} if is_mapping else [], line, start, end, not event.flow_style), event.anchor)
    elif isinstance(event, yaml.CollectionEndEvent):
        builder.close(end)
    elif isinstance(event, yaml.AliasEvent):
        builder.alias(event.anchor or "", line)


def parse_json(text: str) -> Node | None:
    """None for an empty document. Raises UpperError with a line and no file."""
    if not text.strip():
        return None
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise json_error(error) from error
    except RecursionError as error:
        raise UpperError(_TOO_DEEP, line=1) from error
    builder, line = _Builder(), 1
    for match in _JSON_TOKEN.finditer(text):
        token = match.group()
        if token == "\n":
            line += 1
        elif token in ("[", "{"):
            builder.open(Node([] if token == "[" else {}, line, match.start()))
        elif token in ("]", "}"):
            builder.close(match.end())
        else:
            quoted = token.startswith('"')
            # Half of a surrogate pair is valid JSON, but could not be printed or sent.
            value = json.loads(token).encode(errors="replace").decode() if quoted else token
            builder.scalar(Node(value, line, match.start(), match.end(), not quoted))
    return builder.root


def quote_value(lines: list[str], index: int, column: int) -> list[str]:
    """Put in quotes the text that starts at this place and runs on over more deeply indented lines.

    The number of lines stays the same, and a `# comment` at the end stays one.
    """
    depth = len(lines[index]) - len(lines[index].lstrip(" -"))
    last = index
    for number in range(index + 1, len(lines)):
        if lines[number][: depth + 1].strip():
            break
        if lines[number].strip():
            last = number
    text = "\n".join([lines[index][column:], *lines[index + 1 : last + 1]]).rstrip()
    value = _without_comment(text)
    quoted = "'" + value.replace("'", "''") + "'" + text[len(value) :]
    return [*lines[:index], *(lines[index][:column] + quoted).split("\n"), *lines[last + 1 :]]


def _without_comment(text: str) -> str:
    """`#42` is text, and so is a `#` within quotes or brackets."""
    start = text.rfind("\n") + 1
    for mark in re.finditer(r"[ \t]#[ \t]", text[start:]):
        before = text[: start + mark.start()]
        if not (before.count('"') % 2 or before.count("`") % 2 or before.count("(") > before.count(")")):
            return before.rstrip()
    return text
