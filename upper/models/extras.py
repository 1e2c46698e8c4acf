"""The command that adds one of upper's extras to this installation."""

import importlib.util
import json
import shlex
import sys
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

DISTRIBUTION = "skill-upper"


def install_command(extra: str) -> str:
    """From the path or Git URL that upper itself came from. It is not on PyPI, where the name is a stranger's."""
    target = _target(extra)
    if (Path(sys.prefix) / "uv-receipt.toml").exists():
        return shlex.join(["uv", "tool", "install", "--force", *target])
    if (Path(sys.prefix) / "pipx_metadata.json").exists():
        return shlex.join(["pipx", "install", "--force", *target])
    if importlib.util.find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *target])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *target])


def _target(extra: str) -> list[str]:
    try:
        origin = json.loads(distribution(DISTRIBUTION).read_text("direct_url.json") or "{}")
    except (PackageNotFoundError, ValueError):
        origin = {}
    url = origin.get("url", "")
    if "vcs_info" in origin:
        url = url.replace("file:///", "file://localhost/")  # The pip of Python 3.11 refuses a URL without a host.
        return [f"{DISTRIBUTION}[{extra}] @ {origin['vcs_info']['vcs']}+{url}@{origin['vcs_info']['commit_id']}"]
    if url.startswith("file:"):
        editable = ["--editable"] if origin.get("dir_info", {}).get("editable") else []
        return [*editable, f"{url2pathname(urlsplit(url).path)}[{extra}]"]
    return [f"{DISTRIBUTION}[{extra}] @ {url}" if url else f"./PATH-TO-UPPER[{extra}]"]
