"""Test a skill's description among the skills that it competes with."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from upper.evaluate.subject import Subject, sibling_folders
from upper.skill.model import SKILL_FILE, Skill
from upper.skill.read import read_skill
from upper.skill.snapshot import File, Snapshot
from upper.suite.load import NoSuite, load_suite
from upper.suite.model import Case, SkillSource
from upper.system.errors import UpperError
from upper.system.events import warn

MAX_NEIGHBOURS = 6
_HAN = "\u3040-\u30ff\u4e00-\u9fff"
Key = TypeVar("Key")


def neighbours(home: Path) -> list[Path]:
    """The other skills in the folder that holds this one."""
    return [folder for folder in sibling_folders(home) if folder.resolve() != home.resolve()]


def with_neighbours(subject: Subject) -> Subject:
    """The subject beside its most similar neighbours, if both sides have trigger cases of their own.

    The choice rests on the user's folders alone, so every version of the skill meets the same neighbours.
    """
    asked = {request_key(case) for case in subject.suite.cases if case.should_trigger is not None}
    if not asked:
        return subject
    sources: list[SkillSource] = []
    theirs: set[str] = set()
    for home in most_similar(subject):
        try:
            cases = trigger_cases(home)
        except UpperError as error:
            warn(f"The neighbour {home.name} is left out: {error}")
            continue
        sources.append(SkillSource(path=f"../{home.name}", files=instructions_of(home)))
        theirs.update(request_key(case) for case in cases if case.should_trigger and not case.needs_service)
    if theirs <= asked:
        return subject
    return replace(subject, neighbours=tuple(sources))


def trigger_cases(home: Path, suite_file: Path | None = None) -> list[Case]:
    """Those of one message."""
    try:
        return [case for case in load_suite(home, suite_file).cases if case.should_trigger is not None and case.prompt]
    except NoSuite:
        return []


def instructions_of(home: Path) -> Snapshot:
    """An agent chooses by SKILL.md alone, so a rival's scripts and requirements stay out of the trial."""
    return Snapshot({SKILL_FILE: File((home / SKILL_FILE).read_bytes())})


def request_key(case: Case) -> str:
    return " ".join(" ".join(case.inputs).casefold().split())


def readable_neighbours(subject: Subject) -> dict[Path, Skill]:
    """One folder for each name other than the subject's own."""
    skills: dict[str, tuple[Path, Skill]] = {}
    for home in neighbours(subject.home):
        with suppress(UpperError):
            skill = read_skill(home)
            skills.setdefault(skill.name, (home, skill))
    skills.pop(subject.skill.name, None)
    return dict(skills.values())


def most_similar(subject: Subject) -> list[Path]:
    skills = readable_neighbours(subject)
    words = {home: words_of(f"{skill.name} {skill.description}") for home, skill in skills.items()}
    requests = [request_key(case) for case in subject.suite.cases if case.should_trigger and not case.generated]
    own = words_of(" ".join([subject.skill.name, read_skill(subject.home).description, *requests]))
    return ranked(own, words)[:MAX_NEIGHBOURS]


def ranked(own: set[str], others: Mapping[Key, set[str]]) -> list[Key]:
    """A shared word counts for more, the fewer skills use it."""
    uses = Counter(word for words in others.values() for word in words)

    def likeness(key: Key) -> float:
        shared = math.fsum(math.log((len(others) + 1) / uses[word]) for word in own & others[key])
        return shared / math.sqrt(len(others[key]) + 1)

    return sorted(others, key=likeness, reverse=True)


def words_of(text: str) -> set[str]:
    """Scripts without spaces count in pairs of characters."""
    text = text.casefold()
    return {*re.findall(rf"[^\W_{_HAN}]{{2,}}", text), *re.findall(rf"(?=([{_HAN}]{{2}}))", text)}
