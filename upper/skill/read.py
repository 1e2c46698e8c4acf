"""Read a SKILL.md leniently, and note what a strict agent would not."""

import re
from collections.abc import Iterator
from pathlib import Path

from upper.skill.document import Node
from upper.skill.frontmatter import read_frontmatter
from upper.skill.model import SKILL_FILE, Skill
from upper.system.errors import Problem
from upper.system.text import read_text, without_mark

MAX_NAME = 64
MAX_DESCRIPTION = 1024
_FOLDER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_STRICT_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


def read_skill(root: Path) -> Skill:
    file = root / SKILL_FILE
    return parse_skill(read_text(file), root.resolve().name, str(file))


def parse_skill(text: str, folder_name: str, file: str = SKILL_FILE) -> Skill:
    head = read_frontmatter(without_mark(text).replace("\r\n", "\n"), file)
    entries = head.entries or {}
    name = _text(entries.get("name"))
    return Skill(
        name=name if _FOLDER_NAME.fullmatch(name) else folder_name,
        description=_text(entries.get("description")),
        frontmatter={key: node.data(numbers=False) for key, node in entries.items()},
        body=head.body,
        body_line=head.body_line,
        problems=[*head.problems, *(() if head.entries is None else _field_problems(entries, file))],
    )


def _text(node: Node | None) -> str:
    return node.value.strip() if node and isinstance(node.value, str) and not node.is_null else ""


def _field_problems(entries: dict[str, Node], file: str) -> Iterator[Problem]:
    for key, limit in (("name", MAX_NAME), ("description", MAX_DESCRIPTION)):
        node = entries.get(key)
        text, line = _text(node), node.line if node else 1
        if node and not isinstance(node.value, str):
            yield Problem("error", f"the {key} must be text; put it in quotes", file, line)
        elif not text:
            yield Problem("error", f"the frontmatter has no {key}", file, line)
        elif len(text) > limit:
            yield Problem("error", f"the {key} has {len(text):,} characters; the limit is {limit:,}", file, line)
        elif key == "name" and not _STRICT_NAME.fullmatch(text):
            yield Problem("error", "the name may hold only lower-case letters, digits and single hyphens", file, line)
