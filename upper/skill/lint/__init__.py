"""Find faults in a skill without a model."""

from collections.abc import Iterator
from pathlib import Path

from upper.skill.lint.contents import check_secrets, check_syntax, read_scripts
from upper.skill.lint.dependencies import check_imports, check_needed_skills, check_pins
from upper.skill.lint.hosts import check_hosts
from upper.skill.lint.instructions import check_instructions
from upper.skill.lint.links import check_links
from upper.skill.lint.manifest import check_manifest
from upper.skill.lint.requirements import listed_requirements
from upper.skill.lint.rules import RULES, Finding, finding
from upper.skill.lint.target import Target, read_target
from upper.skill.manifest import dependencies
from upper.skill.model import SKILL_FILE
from upper.system.errors import UpperError

__all__ = ["RULES", "Finding", "lint_skill"]


def lint_skill(root: Path, *, home: Path | None = None) -> list[Finding]:
    """By file and line. `root` may be a copy of `home`, which then gives the folder's name and its neighbours."""
    try:
        target = read_target(root, home)
    except UpperError as error:
        return [finding("file_unreadable", SKILL_FILE, error.line, error.message)]
    return sorted(dict.fromkeys(_findings(target)), key=lambda each: (each.file != SKILL_FILE, each.file, each.line))


def _findings(target: Target) -> Iterator[Finding]:
    scripts = list(read_scripts(target))
    listed = list(listed_requirements(target))
    stated = dependencies(target.files, target.skill.frontmatter)
    yield from check_instructions(target)
    yield from check_hosts(target)
    yield from check_links(target)
    yield from check_syntax(target)
    yield from check_secrets(target)
    yield from (each for script in scripts for each in script.findings)
    yield from check_imports(target, scripts, listed, stated)
    yield from check_pins(target, listed, stated)
    yield from check_needed_skills(target, stated)
    yield from check_manifest(target, scripts, listed, stated)
