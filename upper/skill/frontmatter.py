"""The YAML at the top of a SKILL.md, read as its author meant it."""

import re
from dataclasses import dataclass, field

from upper.skill.document import Node, parse_yaml, quote_value
from upper.system.errors import Problem, UpperError

_KEY = re.compile(r"([\w.-]+)\s*[:：]\s*")
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass
class Frontmatter:
    """`entries` is None if there is no frontmatter. Lines count from the top of the file."""

    entries: dict[str, Node] | None = None
    body: str = ""
    body_line: int = 1
    problems: list[Problem] = field(default_factory=list)


def read_frontmatter(text: str, file: str) -> Frontmatter:
    lines = text.split("\n")
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if lines[first].strip() != "---":
        message = "there is no frontmatter; start the file with `name` and `description` between two `---` lines"
        return Frontmatter(body=text, problems=[Problem("error", message, file, 1)])
    last = next((number for number in range(first + 1, len(lines)) if lines[number].rstrip() == "---"), None)
    if last is None:
        message = "the frontmatter is never closed; end it with a `---` line"
        return Frontmatter(body=text, problems=[Problem("error", message, file, first + 1)])
    problems = [Problem("error", "the frontmatter must start on the first line", file, first + 1)] if first else []
    header = [""] * (first + 1) + lines[first + 1 : last]
    try:
        entries = _entries(header)
    except UpperError as error:
        problems.append(Problem("error", f"strict agents skip this skill: {error.message}", file, error.line))
        entries = _salvage([_CONTROL.sub("", line) for line in header])
    else:
        problems += _cut_short(entries, "\n".join(header), file)
    return Frontmatter(entries, "\n".join(lines[last + 1 :]), last + 2, problems)


def _entries(lines: list[str]) -> dict[str, Node]:
    root = parse_yaml("\n".join(lines) + "\n")
    if root is None:
        return {}
    if not isinstance(root.value, dict):
        raise UpperError("the frontmatter must be `key: value` lines", line=root.line)
    return root.value


def _salvage(lines: list[str]) -> dict[str, Node]:
    """Read each top-level key alone: as YAML if it is that, else as text."""
    starts = [(number, match) for number, line in enumerate(lines) if (match := _KEY.match(line))]
    entries: dict[str, Node] = {}
    for (start, match), end in zip(starts, [*(number for number, _ in starts[1:]), len(lines)], strict=False):
        head = f"{match[1]}: "
        rest = [line.expandtabs(2) if line.startswith("\t") else line for line in lines[start + 1 : end]]
        block = [head + lines[start][match.end() :], *rest]
        indented = [block[0], *(f" {line}" for line in rest)]
        for attempt in (block, quote_value(indented, 0, len(head))):
            try:
                node = _entries(attempt)[match[1]]
            except UpperError:
                continue
            node.line = start + 1
            entries[match[1]] = node
            break
    return entries


def _cut_short(entries: dict[str, Node], header: str, file: str) -> list[Problem]:
    node = entries.get("description")
    if node is None or not node.plain or not isinstance(node.value, str):
        return []
    lost = header[node.end :].partition("\n")[0].strip()
    if not lost.startswith("#"):
        return []
    message = f"the description is cut short at ` {lost[:30]}`, which YAML reads as a comment; put it in quotes"
    line = header.count("\n", 0, node.end) + 1
    # `# note` may be meant as a comment; `#42` is not.
    return [Problem("warning" if lost.startswith("# ") else "error", message, file, line)]
