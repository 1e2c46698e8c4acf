"""A Claude Code plugin, and where `claude plugin eval` finds its cases."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upper.system.errors import UpperError
from upper.system.text import read_text

MANIFEST = ".claude-plugin/plugin.json"
PROMPT_FILE = "prompt.md"
CASE_FILE = "case.yaml"
NO_CASES_IN = ("results", "node_modules", ".git", ".claude")


@dataclass(frozen=True)
class Plugin:
    root: Path
    """A bare skill's folder is a plugin too."""
    manifest: dict[str, Any]

    @classmethod
    def at(cls, root: Path) -> "Plugin":
        return cls(root, read_json_object(root / MANIFEST))

    @property
    def name(self) -> str:
        return str(self.manifest.get("name") or self.root.name)

    @property
    def eval_folder(self) -> Path:
        experimental = self.manifest.get("experimental")
        named = experimental.get("evals") if isinstance(experimental, dict) else None
        if not isinstance(named, str):
            return self.root / "evals"
        return Path(os.path.normpath(self.root / named))

    @property
    def server_names(self) -> list[str]:
        """Those of the MCP servers that it brings."""
        declared = self.manifest.get("mcpServers", [])
        names: list[str] = []
        for part in [".mcp.json", *(declared if isinstance(declared, list) else [declared])]:
            servers = part if isinstance(part, dict) else read_json_object(self.root / str(part))
            listed = servers.get("mcpServers", servers)
            if isinstance(listed, dict):
                names += listed
        return names


def plugin_of(skill: Path) -> Plugin:
    """Return the plugin that holds the skill. Its manifest is optional."""
    for folder in (skill, *skill.parents):
        if os.path.isfile(folder / MANIFEST):
            return Plugin.at(folder)
        if os.path.exists(folder / ".git"):
            break
    if skill.parent.name == "skills":
        return Plugin.at(skill.parent.parent)
    return Plugin.at(skill)


def case_folders(suite: Path) -> Iterator[Path]:
    """In the order in which they run."""
    for parent, folders, names in os.walk(suite):
        folders[:] = sorted(name for name in folders if name not in (*NO_CASES_IN, "mocks"))
        if PROMPT_FILE in names or CASE_FILE in names:
            folders.clear()
            yield Path(parent)


def holds_plugin_cases(folder: Path) -> bool:
    """A prompt.md alone is no sign, since home-made suites have such files too."""
    return any((case / "graders").is_dir() or (case / CASE_FILE).is_file() for case in case_folders(folder))


def read_json_object(path: Path) -> dict[str, Any]:
    """Return nothing for a file that is absent or unreadable. Whoever needs the whole file reports its faults."""
    if not os.path.isfile(path):
        return {}
    try:
        value = json.loads(read_text(path))
    except (UpperError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
