"""Whether upper itself runs in a host agent's sandbox."""

from pathlib import Path

_SANDBOXES = (b"codex-linux-sandbox", b"bwrap")


def kills_background_work() -> bool:
    """Such a sandbox gives each command a process namespace, which ends with the command."""
    try:
        first_process = Path("/proc/1/cmdline").read_bytes().split(b"\0")[0]
    except OSError:
        return False
    return first_process.endswith(_SANDBOXES)
