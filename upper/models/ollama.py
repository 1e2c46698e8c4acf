"""Where Ollama listens, and how large one of its models is."""

import os
import re
from functools import cache

SMALL_PARAMETERS = 4.5e9
_SIZE = re.compile(r"(?:^|[:_-])e?(?:(\d+)x)?(\d+(?:\.\d+)?)([mb])(?![a-z0-9])", re.IGNORECASE)


def ollama_url() -> str:
    """OLLAMA_HOST may lack its scheme and its port."""
    host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/") or "127.0.0.1"
    if "://" not in host:
        host = f"http://{host}" if re.search(r":\d+$", host) else f"http://{host}:11434"
    return host.replace("//0.0.0.0", "//127.0.0.1").replace("//:", "//127.0.0.1:").removesuffix("/v1") + "/v1"


@cache
def is_small(model: str, base_url: str) -> bool:
    """By the size in its name, else by the size that the server reports."""
    size = _SIZE.search(model) or _SIZE.search(_reported_size(model, base_url))
    if not size:
        return False
    experts, count, unit = size.groups()
    return int(experts or 1) * float(count) * (1e9 if unit.lower() == "b" else 1e6) <= SMALL_PARAMETERS


def _reported_size(model: str, base_url: str) -> str:
    import httpx2

    url = base_url.rstrip("/").removesuffix("/v1") + "/api/show"
    try:
        return str(httpx2.post(url, json={"model": model}, timeout=5).json()["details"]["parameter_size"])
    except (httpx2.HTTPError, ValueError, LookupError, TypeError):
        return ""
