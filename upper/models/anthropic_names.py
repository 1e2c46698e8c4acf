"""Settings made for Claude Code or copied from a portal, as Anthropic's API needs them."""

import os
from urllib.parse import urlsplit

# The newest of each family that the price list knows, so that --max-cost binds.
NEWEST = {
    "opus": "claude-opus-5-5",
    "sonnet": "claude-sonnet-5-5",
    "haiku": "claude-haiku-5-5",
    "fable": "claude-fable-5-2",
}
FOUNDRY_HOSTS = ".azure.com"
_FAMILY_OF = {"default": "sonnet", "best": "opus", "opusplan": "opus"}


def api_model(name: str) -> str:
    """The API's name for one of Claude Code's aliases, such as `opus` or `sonnet[1m]`. Any other name stays."""
    name = name.strip().removesuffix("[1m]")
    family = _FAMILY_OF.get(name.lower(), name.lower())
    if family not in NEWEST:
        return name
    pinned = os.environ.get(f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL", "").strip()
    return pinned.removesuffix("[1m]") or NEWEST[family]


def api_root(url: str) -> str:
    """The address without the `/v1/messages` that the SDK and Claude Code add themselves."""
    return url.rstrip("/").removesuffix("/messages").removesuffix("/v1")


def is_foundry_key(key: str | None, url: str | None) -> bool:
    """Microsoft Foundry reads a key only from `x-api-key`. A bearer must be an Entra token, which is a JWT."""
    host = urlsplit(url or "").hostname or ""
    return host.endswith(FOUNDRY_HOSTS) and not (key or "").startswith("eyJ")
