"""Keep credentials out of child processes and of everything that is stored or sent."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

MASK = "[redacted]"
_MIN_LENGTH = 8
_SHORTEST_OF_LETTERS = 16
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE)?KEY|TOKEN|SECRETS?|PASS(?:WORD|WD|PHRASE)?|PAT|CREDENTIALS?|COOKIE"
    r"|AUTH(?:ORIZATION)?|DSN|WEBHOOK)(?:_|$)|PASSWORD$|.(?<!OLD)PWD$",
    re.IGNORECASE,
)
_NAMES_A_SETTING = re.compile(r"_(?:FILE|PATH|DIR|TYPE|MODE|METHOD|NAME|ENABLED)$|^GIT_CONFIG_KEY_", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_remembered: set[str] = set()
_scoped: ContextVar[set[str]] = ContextVar("scoped_secrets")


@cache
def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NAMES_A_SETTING.search(name)


def remember_secret(value: str | None) -> None:
    """Mask a credential that came from a flag or a file rather than the environment."""
    if value and len(value) >= _MIN_LENGTH:
        _remembered.add(value)


def remember_secrets_among(variables: Mapping[str, str]) -> None:
    for name, value in variables.items():
        remember_secret(value if is_secret_name(name) else None)


@contextmanager
def masking_scope() -> Iterator[None]:
    token = _scoped.set(set())
    try:
        yield
    finally:
        _scoped.reset(token)


def mask_in_scope(values: Iterable[str]) -> bool:
    """Until the `masking_scope` ends, for what may be an ordinary word elsewhere. Whether all will be masked."""
    if (scope := _scoped.get(None)) is None:
        return False
    scope.update(given := set(values))
    return all(len(value) >= _MIN_LENGTH for value in given)


def known_secrets(stand_ins: Iterable[str] = ()) -> list[str]:
    """Longest first, so that one which contains another is masked whole.

    `stand_ins` are left out, unless the user's own environment holds them.
    """
    found = _remembered.union(_scoped.get(())).difference(stand_ins)
    for name, value in os.environ.items():
        # Some tools keep the working directory in a variable such as TOOL_PWD.
        if not (name.endswith("PWD") and value.startswith("/") and os.path.isdir(value)):
            found.update([value.strip()] if is_secret_name(name) else _URL_PASSWORD.findall(value))
    found = {value for value in found if len(value) >= _MIN_LENGTH}
    # Checks, transcripts and agents' logs quote text as JSON.
    found |= {json.dumps(value, ensure_ascii=False)[1:-1] for value in found}
    return sorted(found, key=len, reverse=True)


def telltale_secrets() -> list[str]:
    """A setting such as AUTH_PROVIDER=keycloak is masked in output, but an ordinary word is no reason to refuse."""
    return [value for value in known_secrets() if not (value.isalpha() and len(value) < _SHORTEST_OF_LETTERS)]


def redact(text: str, secrets: Iterable[str] | None = None) -> str:
    for secret in known_secrets() if secrets is None else secrets:
        text = text.replace(secret, MASK)
    return text


def redact_data(value: Any, secrets: list[str] | None = None) -> Any:
    """`redact` for every string in nested lists and dicts."""
    secrets = known_secrets() if secrets is None else secrets
    if isinstance(value, str):
        return redact(value, secrets)
    if isinstance(value, dict):
        return {redact_data(key, secrets): redact_data(item, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_data(item, secrets) for item in value]
    return value


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not (is_secret_name(name) or _URL_PASSWORD.search(value))}
