"""The regular expressions and globs of a suite."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from upper.suite.javascript_matching import count_javascript_matches


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> Any:
    """An RE2 pattern, with the methods of `re.Pattern`. Raises ValueError."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0]
        raise ValueError(reason.decode(errors="replace") if isinstance(reason, bytes) else str(reason)) from error


def check_javascript(pattern: str, flags: str) -> None:
    """Raise ValueError unless this is a JavaScript pattern."""
    import regress

    if not set(flags) <= set("dgimsuv"):
        raise ValueError(f"the flags may be d, g, i, m, s, u and v, not `{flags}`")
    try:
        regress.Regex(pattern, flags)
    except regress.RegressError as error:
        raise ValueError(str(error)) from error


def count_matches(pattern: str, javascript_flags: str | None, text: str) -> int:
    """Return how often the pattern matches. With no flags, not even empty ones, it is RE2.

    A JavaScript pattern that takes too long raises UnfinishedMatch.
    """
    text = text.encode(errors="replace").decode()
    if javascript_flags is None:
        return sum(1 for _ in compile_pattern(pattern).finditer(text))
    return count_javascript_matches(pattern, javascript_flags, text)


def glob_matches(path: str, patterns: Sequence[str]) -> bool:
    """`*` stays within a folder, `**` crosses folders, and both match names that start with a dot."""
    if not patterns:
        return False
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    return glob.globmatch(path, [pattern.removeprefix("./") for pattern in patterns], flags=flags)
