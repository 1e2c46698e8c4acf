"""The pieces that new skills are put together from."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from upper.skill.lint import lint_skill
from upper.skill.snapshot import Snapshot
from upper.system.files import scratch_dir

FIRST_VERSION = "0.1.0"


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def from_template(template: str, /, **values: Any) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["json"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment.get_template(f"{template}.jinja").render(values)


def as_yaml(value: Mapping[str, Any]) -> str:
    return yaml.dump(dict(value), Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2000)


def skill_text(frontmatter: Mapping[str, Any], body: str) -> str:
    return f"---\n{as_yaml(frontmatter)}---\n\n{body.strip()}\n"


def lint_errors(name: str, files: Snapshot) -> list[str]:
    with scratch_dir() as scratch:
        files.write(scratch / name)
        findings = lint_skill(scratch / name)
    return [f"{item.file}:{item.line}: {item.message}" for item in findings if item.severity == "error"]
