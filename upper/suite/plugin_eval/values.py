"""Values that cases, graders and mocks all have: JavaScript patterns, and paths from a case's folder."""

import os

from upper.suite.fields import Fields
from upper.suite.model import Asset
from upper.suite.patterns import check_javascript
from upper.system.text import clip


def javascript_pattern(fields: Fields, key: str, pattern: str, flags: str = "") -> str:
    try:
        check_javascript(pattern, flags)
    except ValueError as error:
        advice = "; write `flags: i` for `(?i)`" if "(?i)" in pattern else ""
        fields.error(f"invalid JavaScript pattern `{clip(pattern, 80)}`: {error}{advice}", key)
    return pattern


def path_in_case(fields: Fields, key: str, written: str, case: str, kind: str = "file") -> str | None:
    """Return the path from the skill root, if it is there."""
    loading = fields.source.loading
    path = loading.normal(os.path.join(case, written))
    is_there = loading.is_folder if kind == "folder" else loading.is_file
    if not f"{path}/".startswith(f"{case}/"):
        fields.error(f"{fields.name(key)}: `{clip(written, 80)}` leaves the case's folder", key)
    elif not is_there(path):
        fields.error(f"{fields.name(key)}: there is no {kind} `{clip(written, 80)}` in the case's folder", key)
    else:
        return path
    return None


def asset_in_case(fields: Fields, key: str, case: str, label: str = "") -> Asset | None:
    written = fields.text(key)
    path = written and path_in_case(fields, key, written, case)
    if not path:
        return None
    return Asset(path=path, data=fields.read_file(key, path), label=label)
