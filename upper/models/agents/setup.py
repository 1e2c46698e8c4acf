"""An agent's private settings folder, into which the user's login is lent."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from upper.models.agents.events import Json
from upper.system.files import write_atomic
from upper.system.text import decode

KEYCHAINS = "Library/Keychains"
# Left in place, these tie the agent to the session, editor or settings of the one that started upper.
_HOST_VARIABLE = re.compile(
    r"CLAUDECODE|CLAUDE_(?:PID|EFFORT|PROJECT_DIR|ENV_FILE|AGENT_SDK_\w+)|AI_AGENT|AGENT"
    r"|CLAUDE_CODE_(?:ENTRYPOINT|EXECPATH|SSE_PORT|SIMPLE|SAFE_MODE|TASK_LIST_ID|(?:CHILD|SESSION|MESSAGING|STARTER)_\w+)"
    r"|CODEX_(?:CI|VERSION|\w+_ID|SANDBOX\w*|INTERNAL_\w+|MANAGED_\w+|SQLITE_HOME)"
    r"|QWEN_(?:CODE|RUNTIME_DIR|PROJECT_DIR)|QWEN_CODE_(?:CLI|SIMPLE|SAFE_MODE|PROJECT_DIR|MODEL\w*|\w+_ID"
    r"|IDE_\w+|MESSAGING_\w+|(?:LAUNCHER|MANAGED|PRIVATE)_\w+|\w*RELAUNCH\w*|STARTUP_VERSION)"
    r"|OPENCODE|OPENCODE_(?:PID|CLIENT|SERVER_\w+)|QODER_CLI"
)
_JSON_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])')


@dataclass
class Setup:
    """How to start an agent."""

    env: dict[str, str]
    arguments: list[str] = field(default_factory=list)
    shared: list[Path] = field(default_factory=list)
    """What it needs of the user's files to stay logged in."""
    _loans: dict[Path, Path] = field(default_factory=dict)

    def lend(self, login: Path, link: Path) -> None:
        """A link rather than a copy: a refreshed token voids the old one, so it has to reach the user."""
        if login.is_file():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(login := login.resolve())
            self._loans[link] = login
            self.shared.append(login)

    def share(self, relative: str) -> None:
        """Let the agent find this part of the user's home, in a sandbox or under another HOME too."""
        theirs, ours = Path.home() / relative, Path(self.env.get("HOME") or Path.home(), relative)
        if theirs.exists():
            self.shared.append(theirs)
            if not os.path.lexists(ours):
                ours.parent.mkdir(parents=True, exist_ok=True)
                ours.symlink_to(theirs)

    def inherit(self, *patterns: str) -> None:
        """Give back the agent's own variables, which a trial may have lost with the user's other secrets."""
        for name, value in os.environ.items():
            if any(re.fullmatch(pattern, name) for pattern in patterns):
                self.env.setdefault(name, value)

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        finally:
            for link, login in self._loans.items():
                with suppress(OSError):
                    _return_login(link, login)


def _return_login(link: Path, login: Path) -> None:
    """An agent that saves by renaming has replaced the link with the only valid token."""
    if link.is_symlink() or not link.is_file():
        return
    data = link.read_bytes()
    if link.stat().st_mtime >= login.stat().st_mtime and Json.parse(data.decode(errors="replace")).mapping:
        write_atomic(login, data)
    link.unlink()
    link.symlink_to(login)


def outside_host(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not _HOST_VARIABLE.fullmatch(name)}


def read_settings_text(path: Path) -> str:
    """Empty if the file is missing or unreadable: reporting that is the agent's business."""
    try:
        decoded = decode(path.read_bytes())
    except OSError:
        return ""
    return decoded[0] if decoded else ""


def read_settings(path: Path) -> Json:
    """JSON that may have comments and trailing commas."""
    text = read_settings_text(path)
    for pattern in (_JSON_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or "", text)
    return Json.parse(text)
