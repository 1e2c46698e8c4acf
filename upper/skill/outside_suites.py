"""Pair a skill with a suite that is kept elsewhere in its repository."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from upper.skill.document import parse_yaml
from upper.skill.plugin import holds_plugin_cases, plugin_of, read_json_object
from upper.skill.read import read_skill
from upper.skill.search import is_skill, nearest_skill, repository_top, skills_below
from upper.system.errors import UpperError
from upper.system.text import read_text

MAIN_NAMES = ("eval.yaml", "eval.yml", "evals.json")
_TEST_FOLDERS = ("evals", "eval", "testing", "tests", "test")
_LEVELS_TO_A_PROJECT = 3


def suite_base(folder: Path) -> Path:
    """Where the paths of a suite in this folder start: the skill above it, else the folder's parent."""
    return nearest_skill(folder) or folder.parent


def outside_suites(skill: Path) -> Iterator[Path]:
    """Yield the suites outside the skill's folder that test it, the nearest first."""
    names = _names_of(skill)
    for project in _projects_of(skill):
        for tests in _TEST_FOLDERS:
            for name in names:
                yield from main_files_in(project / tests / name)
        for file in main_files_in(project):
            if _tests(file, skill, project):
                yield file
    plugin = plugin_of(skill)
    if plugin.root != skill and holds_plugin_cases(plugin.eval_folder):
        yield plugin.eval_folder


def unclaimed_suite(skill: Path) -> Path | None:
    """Return a suite above the skill that names none of the skills there, or cannot be read."""
    for project in _projects_of(skill):
        for file in main_files_in(project):
            if file.suffix != ".json":
                continue
            stated = _stated_name(file)
            if not any(stated in _names_of(other) for other in skills_below(project)):
                return file
    return None


def skills_tested_by(suite: Path) -> list[Path]:
    """`suite` is a file outside any skill, or the folder of a suite of `claude plugin eval`."""
    if suite.suffix.lower() in (".yaml", ".yml") and (listed := _listed_skill(suite)):
        return [listed]
    if suite.is_dir():
        return [skill for skill in _skills_around(suite.parent) if suite.is_relative_to(plugin_of(skill).root)]
    skills = _skills_around(suite.parent)
    stated = _stated_name(suite)
    for name in (stated, suite.parent.name, suite.parent.parent.name):
        named = [skill for skill in skills if name in _names_of(skill)]
        if named:
            return named
    return skills if len(skills) == 1 else []


def main_files_in(folder: Path) -> list[Path]:
    places = [folder / "evals" / name for name in MAIN_NAMES] + [folder / name for name in MAIN_NAMES]
    return [] if is_skill(folder) else list(filter(os.path.isfile, places))


def _projects_of(skill: Path) -> list[Path]:
    """Return the folders above the skill that belong to its project."""
    top = repository_top(skill) or plugin_of(skill).root
    folders = []
    for folder in skill.parents:
        # A skill inside another is a fixture, and the suites above it are not about it.
        if is_skill(folder) or not folder.is_relative_to(top):
            break
        folders.append(folder)
    return folders


def _skills_around(folder: Path) -> list[Path]:
    """Return the skills of the project that this folder is in."""
    top = repository_top(folder)
    # With no repository to end the search, a far-off `skills` folder is somebody else's.
    reach = None if top else _LEVELS_TO_A_PROJECT
    for above in (folder, *folder.parents[:reach]):
        if above == top or (above / "skills").is_dir():
            skills = [skill.resolve() for skill in skills_below(above)]
            if skills or above == top:
                return list(dict.fromkeys(skills))
    return []


def _tests(file: Path, skill: Path, project: Path) -> bool:
    if file.suffix != ".json":
        with suppress(UpperError):
            return _listed_skill(file) == skill
        return False
    if _stated_name(file) in _names_of(skill):
        return True
    return len(list(islice(skills_below(project), 2))) == 1


def _stated_name(file: Path) -> str:
    top = read_json_object(file)
    name = top.get("skill_name") or top.get("skill")
    return name if isinstance(name, str) else ""


def _names_of(skill: Path) -> list[str]:
    names = [skill.name]
    with suppress(UpperError):
        names.append(read_skill(skill).name)
    return list(dict.fromkeys(names))


def _listed_skill(suite_file: Path) -> Path | None:
    """An eval.yaml that is kept apart from its skill names it under `skills`."""
    try:
        document = parse_yaml(read_text(suite_file))
    except UpperError as error:
        raise UpperError(error.message, suite_file, error.line) from error
    skills = document and document.get("skills")
    entries = skills.value if skills and isinstance(skills.value, list) else []
    folders = (suite_base(suite_file.parent) / str(path.value) for entry in entries if (path := entry.get("path")))
    return next((folder.resolve() for folder in folders if is_skill(folder)), None)
