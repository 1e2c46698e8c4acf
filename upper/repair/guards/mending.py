"""Compare suite files that cannot be loaded, by their text: a mend changes the form and keeps every value."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

Entry = tuple[str, str]
"""A word, and the key that it stands under."""

_KEY = r"""(?:^[\s-]*|[{,]\s*|(?<="\s))["']?([A-Za-z_][\w-]*)["']?[ \t]*:(?=\s|$|["\[{]|(?<=":))"""
_PART = re.compile(rf"{_KEY}|([\w./|*-]*[\w|*])")
_COMMENT = re.compile(r"""("(?:[^"\\]|\\.)*"|'[^']*')|(?:^|\s)(?:#|//\s).*""")
_MARKER = re.compile(r"#\s*upper:\s*(\S.*?)\s*$", re.MULTILINE)
_FORM = frozenset({"schema_version", "title", "description", "tag", "skill_name"})
_REFERENCES = frozenset({"files", "path", "script_path", "golden_file", "repo_fixture", "config_ref", "apply_diff"})
_NAMES = frozenset({"type", "name", "id", "role", "mode", "transport"})
_LOOSENING = frozenset(
    {"any", "must_contain_any", "contains_any", "pass_threshold", "criteria", "expectations", "assertions"}
    | {"prompt", "content", "exclude", "max_retries", "timeout_seconds", "max_turns", "on_fail", "setup_steps"}
    | {"needs_service", "should_trigger"}
)
_MEANINGFUL = _LOOSENING | {"all", "not", "must_contain", "must_not_contain", "files_exist", "files_not_exist"}
_STRUCTURE = frozenset({"success", "failure", "expect", "judge", "output_contains", "output_matches"})
_LIKENESS = 0.75


def mending_faults(old: str, new: str, existing: Collection[str]) -> list[str]:
    """Phrases that name keys, never values. `existing` holds the paths of the old files."""
    before, after = Counter(_entries(old)), Counter(_entries(new))
    lost, gained = before - after, after - before
    faults = []
    for entry in lost.elements():
        if heir := next((other for other in +gained if _is_mended(entry, other, existing)), None):
            gained[heir] -= 1
        elif entry[1] or entry[0] in _STRUCTURE:
            faults.append(f"removes or changes what stood under `{entry[0]}`")
    faults += [f"adds to `{key}`" for key, word in +gained if word and key in _LOOSENING]
    if _MARKER.findall(old) != _MARKER.findall(new):
        faults.append("changes an `# upper:` line")
    return list(dict.fromkeys(faults))


def _entries(text: str) -> Iterator[Entry]:
    key = ""
    for line in text.split("\n"):
        for name, word in _PART.findall(_COMMENT.sub(lambda found: found[1] or "", line)):
            key = name or key
            if key not in _FORM:
                yield key, word


def _is_mended(old: Entry, new: Entry, existing: Collection[str]) -> bool:
    (old_key, old_word), (new_key, new_word) = old, new
    if old_key != new_key:
        if not old_word and old_key in _STRUCTURE:
            return False
        # A misspelt key, or one that had lost its colon and so read as a word under the key above.
        regained = old_word == new_key and not new_word
        return regained or (old_word == new_word and old_key not in _MEANINGFUL)
    if old_key in _REFERENCES:
        same_name = old_word.rpartition("/")[2] == new_word.rpartition("/")[2]
        return old_word not in existing and (same_name or _alike(old_word, new_word))
    return old_key in _NAMES and _alike(old_word, new_word)


def _alike(first: str, second: str) -> bool:
    return SequenceMatcher(None, first, second).ratio() >= _LIKENESS
