"""What upper adds to skill-up's YAML. It stands in comments, because skill-up refuses unknown keys."""

import json
import re
from collections.abc import Mapping

from upper.skill.document import Node, parse_yaml
from upper.suite.fields import Fields
from upper.suite.loading import Source
from upper.system.errors import UpperError

PLACEHOLDER = "# upper: placeholder"
PLACEHOLDER_ENGINE = "claude_code"
PLACEHOLDER_JUDGE = "anthropic/claude-sonnet-4-6"
_MARKER = re.compile(r"#\s*upper:\s*(\w+:.*)")


def read_markers(source: Source) -> Fields:
    """The `# upper: key: value` lines among the comments that open a case file."""
    entries: dict[str, Node] = {}
    for number, line in enumerate(source.text.split("\n"), 1):
        if line.strip() not in ("", "---") and not line.startswith("#"):
            break
        if match := _MARKER.match(line):
            try:
                marker = parse_yaml(match[1])
            except UpperError as error:
                source.report("error", error.message, number)
                continue
            if marker and isinstance(marker.value, dict):
                entries |= {key: Node(node.value, number, plain=node.plain) for key, node in marker.value.items()}
    return Fields(source, Node(entries, 1), "upper", "generated needs_service should_trigger reference")


def marker_lines(values: Mapping[str, str | bool | None]) -> str:
    lines = (
        f"# upper: {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in values.items() if value is not None
    )
    # JSON leaves these as they are, but YAML refuses them or ends the comment there.
    return "".join(re.sub(r"[\x7f-\x9f\u2028\u2029]", lambda c: f"\\u{ord(c[0]):04x}", line) + "\n" for line in lines)


def is_placeholder(fields: Fields, key: str, value: str) -> bool:
    """skill-up demands an engine and a judge model. One that upper filled in, and nobody changed, counts as unset."""
    if key not in fields.entries or fields.entries[key].value != value:
        return False
    return PLACEHOLDER in fields.source.text.split("\n")[fields.line_of(key) - 1 :][0]
