"""Repair Agent Skills from their eval results."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from upper.api import OutOfBudget, diagnose, estimate, fix, list_sessions, reproduce, review, run, try_patch
    from upper.system.errors import UpperError

__all__ = [
    "OutOfBudget",
    "UpperError",
    "diagnose",
    "estimate",
    "fix",
    "list_sessions",
    "reproduce",
    "review",
    "run",
    "try_patch",
]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'upper' has no attribute {name!r}")
    if name == "UpperError":
        from upper.system.errors import UpperError

        return UpperError
    from upper import api

    return getattr(api, name)
