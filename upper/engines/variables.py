"""`${NAME}`, `${NAME:-fallback}` and `${NAME?message}` in a suite's settings."""

import os
import re
from collections.abc import Callable

from upper.suite.model import EngineConfig
from upper.suite.templates import REFERENCE
from upper.system.errors import NotSetUp

Lookup = Callable[[str], str | None]
"""A name's value, which may be empty, or None if it has none."""


def from_environment(name: str) -> str | None:
    return os.environ.get(name) or None


def expand(template: str, setting: str, lookup: Lookup = from_environment) -> str:
    """One pass, so that a value which looks like a reference stays as it is."""

    def value_of(match: re.Match[str]) -> str:
        name, fallback, message = match.groups()
        value = lookup(name)
        if not value and fallback is not None:
            return fallback
        if value is None or (not value and message is not None):
            raise NotSetUp(f"{setting} needs ${{{name}}}, which is not set" + (f": {message}" if message else ""))
        return value

    return REFERENCE.sub(value_of, template)


def with_model_expanded(config: EngineConfig) -> EngineConfig:
    settings = {"provider": "provider", "model": "name", "base_url": "base_url"}
    changed = {
        field: expand(value, f"engine.model.{key}") or None
        for field, key in settings.items()
        if "${" in (value := getattr(config, field) or "")
    }
    return config.model_copy(update=changed) if changed else config
