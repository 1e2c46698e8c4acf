"""From what the user typed to the skills that they mean."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from upper.skill.model import SKILL_FILE
from upper.skill.outside_suites import main_files_in, outside_suites, skills_tested_by
from upper.skill.outside_suites import suite_base as suite_base
from upper.skill.plugin import holds_plugin_cases
from upper.skill.search import is_skill, nearest_skill, repository_top, skill_files, skills_below
from upper.skill.snapshot import LITTER
from upper.system.errors import UpperError
from upper.system.git import Git

_SUITE_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class SkillLocation:
    root: Path
    suite_file: Path | None = None
    """Set only when the user named one."""


def find_skill(path: Path | None) -> SkillLocation:
    """The skill at or above a folder, a SKILL.md or a suite file."""
    start = _existing(path)
    is_file = not start.is_dir()
    if is_file and start.name.upper() != SKILL_FILE.upper() and start.suffix.lower() not in _SUITE_SUFFIXES:
        raise UpperError(f"name a skill's folder, its {SKILL_FILE} or its suite file", path)
    folder = start.parent if is_file else start
    if (root := nearest_skill(folder)) is None:
        return _one_of(_tested_by(start), start)
    if not is_file and start != root and _is_plugin_suite(start, root):
        return SkillLocation(root.resolve(), root.resolve() / start.relative_to(root))
    if is_file and start.suffix.lower() in _SUITE_SUFFIXES:
        return SkillLocation(root.resolve(), root.resolve() / start.relative_to(root))
    return SkillLocation(root.resolve())


def find_skills(paths: Sequence[Path] | None, changed_since: str | None = None) -> list[SkillLocation]:
    """Each skill once. The list is empty only when none has changed."""
    paths = _starts(paths, changed_since)
    found = [location for path in paths for location in _at_or_below(path)] if paths else [find_skill(None)]
    found = list(dict.fromkeys(found))
    return found if changed_since is None else _changed(found, changed_since)


def find_misnamed(paths: Sequence[Path] | None, changed_since: str | None = None) -> list[Path]:
    """Files such as `skill.md`, whose folders `find_skills` passes over."""
    trees = [start for start in map(_existing, _starts(paths, changed_since)) if nearest_skill(start) is None]
    files = (file for tree in trees for file in skill_files(tree) if file.name != SKILL_FILE)
    found = {SkillLocation(file.parent.resolve()): file.name for file in files}
    kept = list(found) if changed_since is None else _changed(list(found), changed_since)
    return [location.root / found[location] for location in kept]


def _starts(paths: Sequence[Path] | None, changed_since: str | None) -> Sequence[Path]:
    whole_tree = not paths and changed_since is not None and nearest_skill(Path.cwd()) is None
    return [Path.cwd()] if whole_tree else paths or []


def _is_plugin_suite(folder: Path, skill: Path) -> bool:
    """Whether a folder of the skill is the top of a suite of `claude plugin eval`."""
    return folder.parent == skill and holds_plugin_cases(folder)


def _tested_by(start: Path) -> list[SkillLocation]:
    """Return the skills that a suite outside any skill tests. `start` is its file or its folder."""
    if os.path.lexists(start / SKILL_FILE):
        raise UpperError("this is not a file that can be read", start / SKILL_FILE)
    if start.is_file():
        suite = start.parent.resolve() / start.name
    elif main_files_in(start):
        suite = main_files_in(start.resolve())[0]
    elif holds_plugin_cases(start / "evals"):
        suite = start.resolve() / "evals"
    elif _is_in_project(start) and holds_plugin_cases(start):
        suite = start.resolve()
    else:
        raise _no_skill(start)
    if suite.name.upper() == SKILL_FILE.upper():
        raise _no_skill(suite.parent)
    skills = skills_tested_by(suite)
    here = nearest_skill(Path.cwd())
    if here and (not skills or here.resolve() in skills):
        skills = [here.resolve()]
    if not skills:
        advice = "give it a `skill_name`, or run this from the skill's folder"
        if suite.suffix != ".json":
            advice = "name the skill under `skills`, or run this from the skill's folder"
        raise UpperError(f"no skill here, and upper cannot tell which one this suite tests; {advice}", suite)
    return [SkillLocation(skill, suite) for skill in skills]


def _is_in_project(folder: Path) -> bool:
    """Keeps a search for cases out of folders such as the user's home."""
    return any((above / "skills").is_dir() for above in folder.parents[:3])


def _one_of(locations: list[SkillLocation], named: Path) -> SkillLocation:
    if len(locations) > 1:
        raise UpperError(f"this suite tests several skills; name one, such as {locations[0].root}", named)
    return locations[0]


def _existing(path: Path | None) -> Path:
    start = Path(os.path.abspath(os.path.expanduser(path or ".")))
    if not start.exists():
        raise UpperError(f"no such file or folder{_what_was_meant(str(path))}", path)
    return start


def _what_was_meant(argument: str) -> str:
    if argument == Path.cwd().name:
        return "; you are in that folder already, so leave its name out"
    if len(argument.split()) > 2 and os.sep not in argument:
        return "; to say what went wrong, use `upper fix --problem TEXT`"
    return ""


def _no_skill(folder: Path) -> UpperError:
    message = f"no skill here: there is no {SKILL_FILE} in this folder or above it"
    for path in sorted(folder.iterdir()):
        if path.name.upper() in ("SKILL.MD", "SKILLS.MD", "SKILL.MD.TXT"):
            return UpperError(f"{message}; rename {path.name} to {SKILL_FILE}", folder)
        if is_skill(path):
            return UpperError(f"{message}; name one, such as {path}", folder)
    return UpperError(message, folder)


def _at_or_below(path: Path) -> list[SkillLocation]:
    start = _existing(path)
    above = nearest_skill(start)
    in_suite = above is not None and start.is_relative_to(above / "evals")
    below = list(skills_below(start)) if start.is_dir() and not in_suite else []
    if not below and above is None and (misnamed := next(skill_files(start), None)):
        raise _no_skill(misnamed.parent)
    if not below and above is None and start.is_dir():
        return _tested_by(start)
    return [SkillLocation(root.resolve()) for root in below] or [find_skill(path)]


def _changed(locations: list[SkillLocation], revision: str) -> list[SkillLocation]:
    touched: dict[Path, set[Path]] = {}
    changed = []
    for location in locations:
        top = repository_top(location.root)
        if top is None:
            raise UpperError("--changed-since needs the skill to be in a Git repository", location.root)
        if top not in touched:
            touched[top] = _touched_paths(top, revision)
        suites = [location.suite_file] if location.suite_file else outside_suites(location.root)
        if location.root in touched[top] or not touched[top].isdisjoint(suites):
            changed.append(location)
    return changed


def _touched_paths(top: Path, revision: str) -> set[Path]:
    git = Git(top)
    commit = git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if commit is None:
        raise UpperError(f"--changed-since: there is no revision `{revision}`; a shallow clone must fetch it", top)
    edited = git("diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", commit, "--")
    added = git("ls-files", "--others", "--exclude-standard", "-z")
    names = [Path(name) for name in f"{edited}\0{added}".split("\0") if name]
    return {top / folder for name in names if LITTER.isdisjoint(name.parts) for folder in (name, *name.parents)}
