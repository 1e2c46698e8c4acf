"""Find where a trial's sandbox stopped a command that a real user would have let through."""

import re
from collections.abc import Sequence

from upper.suite.transcript import Entry
from upper.system.text import clip

# The first is how Linux's sandboxes refuse a write, and the second is macOS's way.
BLOCKED_WRITE = re.compile(r"read-only file system|(?<=: )operation not permitted", re.IGNORECASE)


def blocked_writes(transcript: Sequence[Entry]) -> list[str]:
    """The lines in which failed commands say so. Only for commands that did run in a sandbox."""
    lines = []
    for entry in transcript:
        if entry.tool_result and entry.tool_result.status == "error":
            for line in entry.tool_result.content.splitlines():
                if BLOCKED_WRITE.search(line):
                    lines.append(f"the sandbox stopped a write outside the workspace ({clip(line.strip(), 300)})")
    return lines
