"""A flag for a patch that takes a command-line argument away from a script: its callers are not in the suite."""

import re

from upper.repair.guards.change import Change
from upper.skill.syntax import language_of

_DECLARED = re.compile(
    r"""\.(?:add_argument|add_option|option|requiredOption|argument|Option)\(\s*((?:["'][^"'\n]*["'][,\s]*)+)"""
)
_COMPARED = re.compile(
    r"""(?:==|\bcase|(?:includes|indexOf|index)\()\s*["'](--?[A-Za-z][\w-]*)["']|["'](--?[A-Za-z][\w-]*)["']\s+in\s"""
)
_SHELL_ARM = re.compile(r"^\s*\(?((?:--?[A-Za-z][\w-]*(?:=\*)?\s*\|?\s*)+)\)", re.MULTILINE)
_GETOPTS = re.compile(r"""\bgetopts\s+["']?([\w:]+)""")
_POSITION = re.compile(r"\bargv\[([1-9])\]")
_OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")


def dropped_arguments(change: Change) -> list[str]:
    flags = []
    for path in change.skill_paths:
        old, new = change.old.text(path) or "", change.new.text(path) or ""
        if language_of(path, old) not in ("Python", "shell", "JavaScript"):
            continue
        kept = _arguments(new)
        if kept and not _POSITION.search(new):  # It moved to a parser, whose positions cannot be matched up.
            kept |= {name for name in _arguments(old) if name.startswith("argv[")}
        if dropped := sorted(_arguments(old) - kept):
            flags.append(f"{path} no longer takes {', '.join(dropped)}; callers that pass it may break")
    return flags


def _arguments(text: str) -> set[str]:
    names = {f"argv[{position}]" for position in _POSITION.findall(text)}
    for declared in _DECLARED.findall(text):
        literals = re.findall(r"""["']([^"']*)["']""", declared)
        options = [option for literal in literals if literal.startswith("-") for option in _OPTION.findall(literal)]
        names.update(options or literals[:1])
    names.update(first or second for first, second in _COMPARED.findall(text))
    names.update(option for arm in _SHELL_ARM.findall(text) for option in _OPTION.findall(arm))
    names.update(f"-{letter}" for letters in _GETOPTS.findall(text) for letter in letters if letter != ":")
    return names
