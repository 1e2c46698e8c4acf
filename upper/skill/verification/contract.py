"""The `input` and `output` that a verification skill declares in its frontmatter."""

import difflib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from upper.skill.model import Skill
from upper.system.errors import UpperError
from upper.system.secrets import is_secret_name

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_SPELLINGS = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class MissingInput(UpperError):
    pass


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str = ""
    required: bool = False
    default: Any = None
    secret: bool = False
    env: str | None = None
    """Where the script itself reads it, which keeps it off the command line."""

    @property
    def flag(self) -> str:
        return f"--{_kebab(self.name)}"

    @property
    def variable(self) -> str | None:
        return self.env or (_kebab(self.name).replace("-", "_").upper() if self.secret else None)

    def accepts(self, value: Any) -> bool:
        """A type that upper does not know accepts anything."""
        return self.type not in _TYPES or type(value) in _TYPES[self.type]


@dataclass(frozen=True)
class Inputs:
    arguments: list[str]
    env: dict[str, str]
    secrets: list[str]


def is_verification_skill(skill: Skill) -> bool:
    """One that says so, or that declares inputs and a `status` among its outputs."""
    front = skill.frontmatter
    kinds = [source.get("kind") for source in (front, front.get("metadata")) if isinstance(source, dict)]
    if any(kinds):
        return "verification" in kinds
    inputs, outputs = front.get("input"), front.get("output")
    return isinstance(inputs, dict) and isinstance(outputs, dict) and "status" in outputs


def parameters(skill: Skill, key: Literal["input", "output"], file: Path) -> list[Parameter]:
    declared = skill.frontmatter.get(key) or {}
    if not isinstance(declared, dict) or not all(isinstance(entry, dict | str | None) for entry in declared.values()):
        raise UpperError(f"`{key}` must map each name to its type, required, default, description and example", file)
    return [_parameter(str(name), entry) for name, entry in declared.items()]


def resolve_inputs(declared: list[Parameter], given: Mapping[str, str], env: Mapping[str, str]) -> Inputs:
    """Each value is the one given, else its variable's, else its default."""
    named = {_kebab(name): value for name, value in given.items()}
    known = {_kebab(item.name): item.name for item in declared}
    if unknown := [name for name in given if _kebab(name) not in known]:
        close = difflib.get_close_matches(unknown[0], known.values(), 1)
        hint = f"did you mean {close[0]}?" if close else f"it takes: {', '.join(known.values()) or 'none'}"
        raise UpperError(f"the skill has no input {unknown[0]!r}; {hint}")
    inputs = Inputs([], {}, [])
    missing = []
    for item in declared:
        value = named.get(_kebab(item.name), env.get(item.variable or "") or _default(item, env))
        if value is None or (item.required and not value):
            missing += [item] if item.required else []
        else:
            _add(inputs, item, _checked(item, value))
    if missing:
        raise MissingInput(f"missing input: {'; '.join(map(_how_to_give, missing))}")
    return inputs


def expand(text: str, env: Mapping[str, str]) -> str:
    """`${NAME}` and `${NAME:-fallback}`."""

    def value(match: re.Match[str]) -> str:
        if (found := env.get(match[1]) or match[2]) is None:
            raise MissingInput(f"the variable {match[1]} is not set")
        return found

    return _VARIABLE.sub(value, text)


def as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, bool | list | dict) else str(value)


def _parameter(name: str, entry: Any) -> Parameter:
    fields = entry if isinstance(entry, dict) else {"type": entry}
    kind = str(fields.get("type") or "").lower()
    secret = fields.get("secret", kind in ("secret", "password") or is_secret_name(_kebab(name).replace("-", "_")))
    return Parameter(
        name=name,
        type=_SPELLINGS.get(kind, kind),
        required=str(fields.get("required")).lower() in _TRUE,
        default=fields.get("default"),
        secret=str(secret).lower() in _TRUE,
        env=str(fields["env"]) if fields.get("env") else None,
    )


def _kebab(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[_ ]", "-", name).lower()


def _default(item: Parameter, env: Mapping[str, str]) -> str | None:
    try:
        return None if item.default is None else expand(as_text(item.default), env)
    except MissingInput:
        return None


def _checked(item: Parameter, value: str) -> str:
    if item.type == "boolean" and value.lower() in (*_TRUE, *_FALSE):
        return as_text(value.lower() in _TRUE)
    try:
        parsed = value if item.type == "string" or item.type not in _TYPES else json.loads(value)
    except ValueError:
        parsed = None
    if "\0" in value or not item.accepts(parsed) or (isinstance(parsed, float) and not math.isfinite(parsed)):
        shown = "" if item.secret else f", not {value!r}"
        raise UpperError(f"the input {item.name} must be of type {item.type or 'string'}{shown}")
    return value


def _add(inputs: Inputs, item: Parameter, value: str) -> None:
    if item.variable:
        inputs.env[item.variable] = value
    if not (item.env and item.secret):
        # Apart, argparse would take a value that starts with a hyphen for another flag.
        inputs.arguments.extend([f"{item.flag}={value}"] if re.match(r"-\D", value) else [item.flag, value])
    if item.secret and value:
        inputs.secrets.append(value)


def _how_to_give(item: Parameter) -> str:
    default = _VARIABLE.search(str(item.default))
    variable = item.variable or (default[1] if default else None)
    return f"{item.name} (set {variable})" if variable else f"{item.name} (give --input {item.name}=VALUE)"
