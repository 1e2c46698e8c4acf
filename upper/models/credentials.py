"""Keys and addresses of providers, from the places where skill-up keeps them."""

import io
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from upper.system.errors import UpperError
from upper.system.secrets import remember_secret
from upper.system.text import decode, read_text

CREDENTIALS_FILE = "~/.skill-up/credentials.yaml"
_NULLS = ("", "null", "~")


@dataclass(frozen=True)
class Credentials:
    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = None
    key_source: str = ""
    """The setting to change when the key is refused."""


def variable(provider: str, setting: str) -> str:
    return f"{re.sub(r'[^A-Z0-9]', '_', provider.upper())}_{setting}"


def credentials_for(
    provider: str, *, api_key: str | None = None, base_url: str | None = None, protocol: str | None = None
) -> Credentials:
    """`api_key` is the flag's, which beats the variable; `base_url` is the suite's, which the variable beats."""
    load_user_settings()
    stored = _stored(provider, protocol)
    key_variable = variable(provider, "API_KEY")
    keys = {
        "--api-key": api_key,
        key_variable: os.environ.get(key_variable),
        f"providers.{provider} in {CREDENTIALS_FILE}": stored.get("api_key"),
    }
    source = next((source for source, key in keys.items() if _cleaned(key)), key_variable)
    urls = (os.environ.get(variable(provider, "BASE_URL")), base_url, stored.get("base_url"))
    remember_secret(key := _cleaned(keys[source]))
    return Credentials(key, next(filter(None, map(_cleaned, urls)), None), source)


def is_configured(provider: str) -> bool:
    """Whether a variable or the credentials file knows this provider."""
    found = (credentials_for(provider, protocol=protocol) for protocol in ("openai", "anthropic"))
    return any(credentials.api_key or credentials.base_url for credentials in found)


def load_user_settings() -> None:
    """Fill unset variables from `.env` and from the `env` of skill-up's user config."""
    user_config = os.environ.get("SKILL_UP_CONFIG") or "~/.config/skill-up/config.yaml"
    configs = [Path(".skill-up.yaml"), Path(os.path.expanduser(user_config))]
    for values in [_dotenv(Path(".env")), *(_section(_yaml(path), "env", path) for path in configs)]:
        for name, value in values.items():
            if value is not None and re.fullmatch(r"[^=\0]+", str(name)) and "\0" not in str(value):
                os.environ.setdefault(str(name), str(value))


def _cleaned(value: object) -> str | None:
    return str(value or "").strip() or None


def _stored(provider: str, protocol: str | None) -> dict[str, Any]:
    path = Path(os.path.expanduser(CREDENTIALS_FILE))
    entry = _section(_section(_yaml(path), "providers", path), provider, path)
    own = _section(entry, protocol or ("anthropic" if provider == "anthropic" else "openai"), path)
    return {name: value for name, value in [*entry.items(), *own.items()] if value not in _NULLS}


def _dotenv(path: Path) -> dict[str, Any]:
    """The file may belong to the user's app, so what cannot be read in it is passed over."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return {}
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    decoded = decode(path.read_bytes(), errors="surrogateescape")
    lines = parse_stream(io.StringIO(decoded[0] if decoded else ""))
    return dict(resolve_variables([(line.key, line.value) for line in lines if line.key], override=False))


def _yaml(path: Path) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    import yaml

    try:
        # BaseLoader keeps `0123` and `no` as they are written.
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        raise UpperError("this is not valid YAML", path, mark.line + 1 if mark else None) from None
    return _section({"the file": content}, "the file", path)


def _section(parent: dict[str, Any], name: str, path: Path) -> dict[str, Any]:
    section = parent.get(name) or {}
    if section in _NULLS:
        return {}
    if not isinstance(section, dict):
        raise UpperError(f"{name} must be a mapping of names to values", path)
    return section
