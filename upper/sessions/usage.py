"""Tell where a conversation used a skill: it loaded the skill, or ran one of its scripts."""

import os
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from upper.sessions.events import SkillLoad, Step
from upper.sessions.turns import Turn
from upper.skill.read import read_skill
from upper.skill.snapshot import LITTER

_SUFFIX = r"\.(?:py|sh|bash|js|mjs|cjs|ts|rb|pl|ps1|R|go)"
_SCRIPT = re.compile(rf".*{_SUFFIX}|(?:.*/)?(?:scripts|bin)/[^./]+")
_HINT_OF_A_SCRIPT = re.compile(rf"{_SUFFIX}\b|scripts|bin")
_COMMAND_END = re.compile(r"&&|\|\||[;|\n]")
_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s'"()]+)""")
_ONLY_LOOKS = frozenset(
    {"cat", "sed", "head", "tail", "less", "nl", "grep", "rg", "ls", "wc", "find", "git", "diff", "test", "stat"}
    | {"echo", "cd", "cp", "mv", "rm", "chmod", "file", "upper"}
)


@dataclass(frozen=True)
class SoughtSkill:
    """The skill to look for. Agents use installed copies, so it is known by name and not by place."""

    names: frozenset[str] = frozenset()
    """With no names, any skill will do."""
    scripts: frozenset[str] = frozenset()
    """Paths from the skill's folder, if the folder is at hand."""

    @classmethod
    def at(cls, root: Path) -> "SoughtSkill":
        scripts = set()
        for parent, folders, files in os.walk(root):
            folders[:] = set(folders) - LITTER - {"node_modules", "evals"}
            for name in files:
                path = Path(parent, name).relative_to(root).as_posix()
                if _SCRIPT.fullmatch(path):
                    scripts.add(path)
        return cls(frozenset({read_skill(root).name, root.name}), frozenset(scripts))


class Usage:
    """Follows one conversation, since a skill stays loaded in later turns."""

    def __init__(self, skill: SoughtSkill) -> None:
        self.skill = skill
        self.names = set(skill.names)
        self.loaded: SkillLoad | None = None

    def follow(self, turn: Turn) -> bool:
        """Take in the next turn, and say whether it used the skill."""
        used = False
        for load in turn.skills:
            if self._is_sought(load) and not _read_to_edit(load, turn):
                self.loaded = load
                self.names.add(posixpath.basename(load.folder))
                used = True
        return used or any(self.runs_script(step) for step in turn.steps)

    def runs_script(self, step: Step) -> bool:
        if not step.command:
            return False
        # Most commands have nothing to do with the skill, and are not worth taking apart.
        if not self._may_run_script(step):
            return False
        folder = step.cwd
        for command in _COMMAND_END.split(step.command):
            words = words_of(command)
            if len(words) == 2 and words[0] == "cd":
                folder = posixpath.join(folder, words[1])
            elif words and words[0] not in _ONLY_LOOKS and any(self._is_script(word, folder) for word in words):
                return True
        return False

    def _may_run_script(self, step: Step) -> bool:
        if self.loaded is None and not any(name in step.command or name in step.cwd for name in self.names):
            return False
        return bool(_HINT_OF_A_SCRIPT.search(f"{step.cwd} {step.command}"))

    def _is_sought(self, load: SkillLoad) -> bool:
        if not self.skill.names:
            return True
        # A plugin's skill is called `plugin:name`.
        return load.name.rpartition(":")[2] in self.names or posixpath.basename(load.folder) in self.names

    def _is_script(self, word: str, folder: str) -> bool:
        if word.startswith("scripts.") and "/" not in word:
            word = word.replace(".", "/") + ".py"
        if not _SCRIPT.fullmatch(word):
            return False
        path = posixpath.normpath(posixpath.join(folder, word))
        for name in self.names:
            _, inside, rest = path.rpartition(f"/{name}/")
            # A project can have the name of its skill, so the script must be one that the skill has.
            if inside and (rest in self.skill.scripts or self._in_loaded_folder(path)):
                return True
        # The folder is often in a variable, or the agent took the documented command as it stands.
        relative = re.sub(r"^(?:\$[^/]*|\.)?/", "", word)
        return self.loaded is not None and relative in self.skill.scripts

    def _in_loaded_folder(self, path: str) -> bool:
        return self.loaded is not None and path.startswith(f"{self.loaded.folder}/")


def words_of(command: str) -> list[str]:
    """A command's words without their quotes. Unlike `shlex`, it takes any text."""
    return ["".join(groups) for groups in _WORD.findall(command)]


def _read_to_edit(load: SkillLoad, turn: Turn) -> bool:
    if not load.by_reading:
        return False
    return any(step.writes and step.path.startswith(f"{load.folder}/") for step in turn.steps)
