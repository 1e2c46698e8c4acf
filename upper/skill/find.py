"""From what the user typed to the skills that they mean."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from upper.skill.document import parse_yaml
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import LITTER
from upper.system.errors import UpperError
from upper.system.git import Git
from upper.system.text import read_text

_SUITE_SUFFIXES = (".yaml", ".yml", ".json")
_NEVER_SEARCHED = LITTER | {"node_modules", "site-packages"}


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
    if (root := _nearest(folder)) is None:
        if start.suffix.lower() in (".yaml", ".yml") and (tested := _tested_by(start)):
            return SkillLocation(tested, folder.resolve() / start.name)
        raise _no_skill(folder)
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
    trees = [start for start in map(_existing, _starts(paths, changed_since)) if _nearest(start) is None]
    files = (file for tree in trees for file in _skill_files(tree) if file.name != SKILL_FILE)
    found = {SkillLocation(file.parent.resolve()): file.name for file in files}
    kept = list(found) if changed_since is None else _changed(list(found), changed_since)
    return [location.root / found[location] for location in kept]


def suite_base(folder: Path) -> Path:
    """Where the paths of a suite in this folder start: the skill above it, else the folder's parent."""
    return _nearest(folder) or folder.parent


def _starts(paths: Sequence[Path] | None, changed_since: str | None) -> Sequence[Path]:
    whole_tree = not paths and changed_since is not None and _nearest(Path.cwd()) is None
    return [Path.cwd()] if whole_tree else paths or []


def _tested_by(suite_file: Path) -> Path | None:
    """A suite that is kept apart from its skill names it under `skills`."""
    try:
        document = parse_yaml(read_text(suite_file))
    except UpperError as error:
        raise UpperError(error.message, suite_file, error.line) from error
    skills = document and document.get("skills")
    entries = skills.value if skills and isinstance(skills.value, list) else []
    folders = (suite_base(suite_file.parent) / str(path.value) for entry in entries if (path := entry.get("path")))
    return next((folder.resolve() for folder in folders if _is_skill(folder)), None)


def _existing(path: Path | None) -> Path:
    start = Path(os.path.abspath(os.path.expanduser(path or ".")))
    if not start.exists():
        raise UpperError("no such file or folder", path)
    return start


def _is_skill(folder: Path) -> bool:
    return os.path.isfile(folder / SKILL_FILE)


def _nearest(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if _is_skill(above)), None)


def _no_skill(folder: Path) -> UpperError:
    message = f"no skill here: there is no {SKILL_FILE} in this folder or above it"
    for path in sorted(folder.iterdir()):
        if path.name.upper() in ("SKILL.MD", "SKILLS.MD", "SKILL.MD.TXT"):
            return UpperError(f"{message}; rename {path.name} to {SKILL_FILE}", folder)
        if _is_skill(path):
            return UpperError(f"{message}; name one, such as {path}", folder)
    return UpperError(message, folder)


def _at_or_below(path: Path) -> list[SkillLocation]:
    start = _existing(path)
    above = _nearest(start)
    in_suite = above is not None and start.is_relative_to(above / "evals")
    below = list(_search(start)) if start.is_dir() and not in_suite else []
    if not below and above is None and (misnamed := next(_skill_files(start), None)):
        raise _no_skill(misnamed.parent)
    return [SkillLocation(root.resolve()) for root in below] or [find_skill(path)]


def _search(top: Path) -> Iterator[Path]:
    return (file.parent for file in _skill_files(top) if file.name == SKILL_FILE)


def _skill_files(top: Path) -> Iterator[Path]:
    """In any spelling. A skill's own folders are not searched: a SKILL.md in there is a fixture or a template."""
    if _is_skill(top):
        yield top / SKILL_FILE
        return
    for parent, names, files in os.walk(top):
        yield from (Path(parent, name) for name in sorted(files) if name != SKILL_FILE and name.lower() == "skill.md")
        folders = [Path(parent, name) for name in sorted(names) if name not in _NEVER_SEARCHED]
        skills = dict.fromkeys(filter(_is_skill, folders))
        yield from (folder / SKILL_FILE for folder in skills)
        names[:] = [path.name for path in folders if path not in skills and not path.name.endswith("-workspace")]


def _changed(locations: list[SkillLocation], revision: str) -> list[SkillLocation]:
    touched: dict[Path, set[Path]] = {}
    changed = []
    for location in locations:
        top = next((above for above in (location.root, *location.root.parents) if (above / ".git").exists()), None)
        if top is None:
            raise UpperError("--changed-since needs the skill to be in a Git repository", location.root)
        if top not in touched:
            touched[top] = _touched_folders(top, revision)
        if location.root in touched[top]:
            changed.append(location)
    return changed


def _touched_folders(top: Path, revision: str) -> set[Path]:
    git = Git(top)
    commit = git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if commit is None:
        raise UpperError(f"--changed-since: there is no revision `{revision}`; a shallow clone must fetch it", top)
    edited = git("diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", commit, "--")
    added = git("ls-files", "--others", "--exclude-standard", "-z")
    names = [Path(name) for name in f"{edited}\0{added}".split("\0") if name]
    return {top / folder for name in names if LITTER.isdisjoint(name.parts) for folder in name.parents}
