"""Project settings in `.upper.yaml`: defaults below flags and variables."""

import difflib
from pathlib import Path
from typing import Any

from upper.system.errors import UpperError
from upper.system.text import read_text

SETTINGS_FILE = ".upper.yaml"
_KINDS: dict[str, type] = {
    "fixer": str, "engine": list, "model": str, "judge_model": str, "parallelism": int, "sandbox": bool,
    "max_attempts": int, "max_runs": int, "max_cost": float, "max_minutes": float, "max_growth": int,
}  # fmt: skip
_EXPECTED = {
    str: "a name",
    list: "a name or a list of names",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}


def project_settings(arguments: list[str]) -> dict[str, Any]:
    """From the nearest file at or above the first path named, else the current folder, up to the repository's top."""
    values = [value for flag, value in zip(["", *arguments], arguments, strict=False) if not flag.startswith("-")]
    named = next((Path(value).resolve() for value in values if _is_path(value)), None)
    for start in filter(None, [named, Path.cwd()]):
        for folder in (start, *start.parents):
            for file in (folder / SETTINGS_FILE, folder / ".upper.yml"):
                if file.is_file():
                    return _read(file)
            if (folder / ".git").exists():
                break
    return {}


def _is_path(value: str) -> bool:
    try:
        return bool(value) and Path(value).exists()
    except (OSError, ValueError):
        return False


def _read(file: Path) -> dict[str, Any]:
    import yaml

    try:
        loader = yaml.SafeLoader(read_text(file, limit=2**20))
        root = loader.get_single_node()
        if root is not None and not isinstance(root, yaml.MappingNode):
            raise UpperError("expected settings such as `fixer: claude-cli`, one to a line", file, 1)
        settings = {}
        for key, node in root.value if root else []:
            name, value = str(key.value).replace("-", "_"), loader.construct_object(node, deep=True)
            if value is not None:
                settings[name] = _checked(name, value, file, key.start_mark.line + 1)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise UpperError(f"invalid YAML: {getattr(error, 'problem', error)}", file, mark and mark.line + 1) from error
    return settings


def _checked(name: str, value: Any, file: Path, line: int) -> Any:
    if name not in _KINDS:
        close = difflib.get_close_matches(name, _KINDS, n=1)
        advice = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(_KINDS)}"
        raise UpperError(f"unknown setting {name}; {advice}", file, line)
    kind = _KINDS[name]
    value = [value] if kind is list and isinstance(value, str) else value
    value = float(value) if kind is float and type(value) is int else value
    if type(value) is not kind or (kind is list and not all(isinstance(item, str) for item in value)):
        raise UpperError(f"{name} must be {_EXPECTED[kind]}", file, line)
    if kind in (int, float) and not value >= (1 if name == "parallelism" else 0):
        raise UpperError(f"{name} is too small", file, line)
    return value
