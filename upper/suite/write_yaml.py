"""YAML as a person would write it."""

import re
from typing import Any

import yaml

from upper.skill.document import Node
from upper.suite.markers import PLACEHOLDER


class Placeholder(str):
    """A value that skill-up demands and that upper should read as unset."""


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def process_tag(self) -> None:
        if getattr(self.event, "tag", None) != "!placeholder":
            super().process_tag()

    def process_scalar(self) -> None:
        is_placeholder = getattr(self.event, "tag", None) == "!placeholder"
        if is_placeholder:
            self.style = ""
        super().process_scalar()
        if is_placeholder:
            self.write_indicator(f" {PLACEHOLDER}", True)


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = None
    if re.search(r"[\x85\u2028\u2029]", text) or Node(text, 0, plain=True).data() != text:
        style = '"'
    elif "\n" in text:
        style = "|"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(Placeholder, lambda dumper, text: dumper.represent_scalar("!placeholder", str(text)))


def dump_yaml(values: dict[str, Any]) -> str:
    return yaml.dump(values, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**20)
