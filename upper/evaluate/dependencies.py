"""The skills that a change to this one may break."""

from dataclasses import replace
from pathlib import Path

from upper.evaluate.subject import Subject, sibling_folders
from upper.skill.manifest import declarations, needed_skills
from upper.skill.model import SKILL_FILE
from upper.skill.read import parse_skill


def dependents(home: Path) -> list[Path]:
    """The skills beside `home` that need it, directly or through one another."""
    needs = {folder: set(needed_skills(declarations(folder))) for folder in sibling_folders(home)}
    found = [home]
    for needed in found:
        names = {needed.name, parse_skill(declarations(needed).text(SKILL_FILE) or "", needed.name).name}
        found += [folder for folder, wanted in needs.items() if wanted & names and folder not in found]
    return found[1:]


def with_dependency(subject: Subject, dependency: Subject) -> Subject:
    """`subject`, whose trials get this version of a skill that it needs rather than the one on disk."""
    files = dependency.installed
    siblings = {**subject.siblings, dependency.skill.name: files, dependency.home.name: files}
    sources = [
        source.model_copy(update={"files": files})
        if source.files is not None and (subject.home / source.path).resolve() == dependency.home
        else source
        for source in subject.suite.settings.skills
    ]
    settings = subject.suite.settings.model_copy(update={"skills": sources})
    return replace(subject, suite=subject.suite.model_copy(update={"settings": settings}), siblings=siblings)
