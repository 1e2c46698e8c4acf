"""One version of a skill with its suite, wholly in memory."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from upper.evaluate.routing.deferral import deferred_to, may_defer
from upper.evaluate.surroundings import Surroundings, read_surroundings
from upper.results.layout import TRIALS
from upper.results.state import SELF_IGNORE
from upper.skill.dotenv import without_dotenv
from upper.skill.manifest import needed_skills
from upper.skill.model import SKILL_FILE, Skill
from upper.skill.read import parse_skill, read_skill
from upper.skill.snapshot import Snapshot
from upper.suite.load import NoSuite, load_suite
from upper.suite.model import Case, SkillSource, Suite
from upper.system.errors import UpperError

NO_SUITE = Suite(format="skill-up", file="", cases=[])
_TRIALS_FILE = re.compile(rf"(^|/)iteration-[0-9]+/{re.escape(TRIALS)}$")


@dataclass(frozen=True)
class Subject:
    home: Path
    """The user's own folder, whichever version `files` is."""
    skill: Skill
    suite: Suite
    files: Snapshot
    siblings: Mapping[str, Snapshot] = field(default_factory=dict)
    """Other skills by name, in versions that take the place of those on disk."""
    neighbours: tuple[SkillSource, ...] = ()
    """Skills that compete for its requests. Only trigger cases get them."""

    @cached_property
    def installed(self) -> Snapshot:
        # An --output-dir may be a folder of the skill's own, and a result spells out every check.
        results = tuple(path.removesuffix(TRIALS) for path in self.files if _TRIALS_FILE.search(path))
        return self.files.select(lambda path: not self.suite.owns(path) and not path.startswith(results))

    @cached_property
    def surroundings(self) -> Surroundings:
        """What it uses of the files around the user's folder."""
        return read_surroundings(self.home, self.installed, self.suite.owns)

    @cached_property
    def needed(self) -> dict[str, Snapshot]:
        """The skills beside this one that it depends on, directly or not."""
        found: dict[str, Snapshot] = {}
        names = needed_skills(self.files)
        for name in names:
            if name in found or name in (self.skill.name, self.home.name):
                continue
            if files := self.siblings.get(name) or _sibling_files(self.home, name):
                found[name] = files
                names += needed_skills(files)
        return found

    def deferred_skills(self, case: Case) -> tuple[SkillSource, ...]:
        """The skills beside this one that the case expects the agent to hand its request to."""
        if not may_defer(case):
            return ()
        names = [name for name in deferred_to(case, self._sibling_names) if name not in self.needed]
        return tuple(map(self._sibling_source, names))

    @cached_property
    def _sibling_names(self) -> list[str]:
        return [folder.name for folder in sibling_folders(self.home) if folder.name != self.skill.name]

    @cached_property
    def _sibling_sources(self) -> dict[str, SkillSource]:
        """Filled as they are asked for, so that each is read once."""
        return {}

    def _sibling_source(self, name: str) -> SkillSource:
        if name not in self._sibling_sources:
            files = self.siblings.get(name) or _sibling_files(self.home, name) or Snapshot()
            self._sibling_sources[name] = SkillSource(path=f"../{name}", files=without_dotenv(files))
        return self._sibling_sources[name]


def load_subject(root: Path, suite_file: Path | None = None, *, home: Path | None = None) -> Subject:
    """`root` may be a temporary copy of the skill whose real folder is `home`."""
    return _with_suite(root, load_suite(root, suite_file, home=home), home)


def load_subject_or_bare(root: Path, suite_file: Path | None = None, *, home: Path | None = None) -> Subject:
    """Load a skill that may have no evals yet. It then gets NO_SUITE."""
    try:
        return load_subject(root, suite_file, home=home)
    except NoSuite:
        if suite_file:
            raise
        return _with_suite(root, NO_SUITE, home)


def _with_suite(root: Path, suite: Suite, home: Path | None) -> Subject:
    files = _without_results(Snapshot.read(root, follow_links=True))
    text = files.text(SKILL_FILE)
    skill = read_skill(root) if text is None else parse_skill(text, (home or root).name)
    return Subject(home or root, skill, suite, files)


def sibling_folders(home: Path) -> list[Path]:
    found = (path.parent for path in home.parent.glob(f"*/{SKILL_FILE}"))
    return sorted(folder for folder in found if folder != home)


def _sibling_files(home: Path, name: str) -> Snapshot | None:
    folders = sibling_folders(home)
    folder = next((path for path in folders if path.name == name), None)
    folder = folder or next((path for path in folders if _name_of(path) == name), None)
    if folder is None:
        return None
    try:
        return load_subject(folder.resolve()).installed
    except UpperError:
        files = _without_results(Snapshot.read(folder, follow_links=True))
        return files.select(lambda path: not path.startswith(("evals/", "evals.json")))


def _name_of(folder: Path) -> str | None:
    try:
        return read_skill(folder).name
    except UpperError:
        return None


def _without_results(files: Snapshot) -> Snapshot:
    """A --state-dir or --output-dir may lie inside the skill."""
    marks = (path for path, file in files.items() if path.endswith("/.gitignore") and file.data == SELF_IGNORE)
    folders = tuple(path.removesuffix(".gitignore") for path in marks)
    return files.select(lambda path: not path.startswith(folders)) if folders else files
