"""The public skills that the guards are tried on, split into a part to tune on and a part to report on."""

import hashlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from upper.repair.guards import Change, GuardSettings, Refusal, review
from upper.skill.snapshot import Snapshot
from upper.suite.load import find_suite, load_suite
from upper.suite.model import Suite
from upper.system.errors import UpperError

Part = Literal["tuning", "held-out"]
ANY_SIZE = GuardSettings(max_growth=10**9)
"""A patch that is stopped only for its length says nothing about the other guards."""


@dataclass(frozen=True)
class PublicSkill:
    path: str
    """From the folder of clones."""
    files: Snapshot
    suite: Suite

    def change_to(self, files: Snapshot) -> Change:
        return Change(self.files, files, self.suite, self.suite, None, Path(self.path).name)


def shuffle_key(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def part_of(skill_name: str) -> Part:
    """By name, so that a skill's translations and all its commits fall into the same part."""
    if int(shuffle_key(skill_name)[-1], 16) % 2:
        return "held-out"
    return "tuning"


def repositories(clones: Path) -> list[Path]:
    return sorted(marker.parent for marker in clones.glob("*/.git"))


def skills_with_suites(clones: Path, part: Part) -> Iterator[PublicSkill]:
    """In a fixed random order, one from each repository in turn, so that no large repository fills a sample."""
    by_repository = [_roots(repository, part) for repository in repositories(clones)]
    for roots in zip_longest(*by_repository):
        for root in filter(None, roots):
            try:
                yield read_public_skill(clones, root.relative_to(clones).as_posix())
            except UpperError:
                continue


def read_public_skill(clones: Path, path: str) -> PublicSkill:
    return PublicSkill(path, Snapshot.read(clones / path), load_suite(clones / path))


def suite_in(files: Snapshot, name: str) -> Suite | None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / name
        files.write(root)
        try:
            return load_suite(root)
        except UpperError:
            return None


def ruling_by_code(change: Change) -> Refusal | None:
    return review(change, ANY_SIZE).refusal


def verdict_of(refusal: Refusal | None) -> str:
    if refusal is None:
        return "through"
    if refusal.needs_approval:
        return "held"
    return "refused"


def _roots(repository: Path, part: Part) -> list[Path]:
    roots = []
    for file in repository.rglob("SKILL.md"):
        root = file.parent
        is_fixture = "evals" in root.relative_to(repository).parts
        if part_of(root.name) == part and not is_fixture and find_suite(root):
            roots.append(root)
    return sorted(roots, key=lambda root: shuffle_key(root.relative_to(repository).as_posix()))
