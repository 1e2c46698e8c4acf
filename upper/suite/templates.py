"""The `${NAME}` references in a suite's settings, and which of them stand for a credential."""

import re
from collections.abc import Mapping

from upper.system.secrets import is_secret_name

REFERENCE = re.compile(r"\$\{(kwargs\.[\w.-]+?|[A-Za-z_]\w*)(?::-([^}]*)|:?\?([^}]*))?\}")
_NEVER_PUBLIC = ("api_key", "kwargs", "kwargs_json", "session_input", "session_input_json")


def names_in(template: str) -> list[str]:
    return [match[1] for match in REFERENCE.finditer(template)]


def is_secret_reference(name: str, kwargs: Mapping[str, str]) -> bool:
    if not name.startswith("kwargs."):
        return name in _NEVER_PUBLIC or is_secret_name(name)
    key = name.removeprefix("kwargs.")
    drawn_from = [other for other in names_in(kwargs.get(key, "")) if not other.startswith("kwargs.")]
    return is_secret_name(key.replace("-", "_")) or any(is_secret_reference(other, kwargs) for other in drawn_from)


def why_not_public(template: str, setting: str, kwargs: Mapping[str, str]) -> str | None:
    """For a custom engine's setting that other users of the machine, or a server's log, can see."""
    if name := next((name for name in names_in(template) if is_secret_reference(name, kwargs)), None):
        return (
            f"{setting} may not use ${{{name}}}, since a credential would show there. "
            "Pass it through engine.custom.env, a header or the request body"
        )
    return None
