"""The requests of neighbouring skills that a new description might take from them."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from upper.evaluate.routing.deferral import deferred_to
from upper.evaluate.routing.neighbours import (
    MAX_NEIGHBOURS,
    instructions_of,
    most_similar,
    ranked,
    readable_neighbours,
    request_key,
    words_of,
)
from upper.evaluate.subject import Subject
from upper.skill.model import Skill
from upper.skill.offer import is_offered, offer_of
from upper.suite.load import load_suite
from upper.suite.model import Case, SkillSource
from upper.system.errors import UpperError

NEIGHBOUR_CASE = "neighbour-"
MAX_REQUESTS_EACH = 3
_PIECE = re.compile(r"\s*(?:[A-Za-z0-9]+|\S)")
_IN_ANY_DESCRIPTION = words_of("about all also an and any asks for in is it of on or the this to use user when with")
_QUOTED = re.compile(r"""["“「]([^"”」\n]{4,120})["”」]|(?<!\w)'([^'\n]{4,120})'(?!\w)""")


def changes_offer(old: Skill, new: Skill) -> bool:
    """Whether an agent that chooses among skills would see any difference."""
    return (offer_of(old), is_offered(old)) != (offer_of(new), is_offered(new))


def contested_requests(subject: Subject, patched: Skill) -> tuple[list[Case], tuple[SkillSource, ...]]:
    """Cases that must not load the skill, and the neighbours to install for them.

    Both are chosen by the words that the patch adds, since those are what can take a request.
    """
    added = _added_words(offer_of(subject.skill), offer_of(patched))
    skills = {home: skill for home, skill in readable_neighbours(subject).items() if is_offered(skill)}
    taken = {request_key(case) for case in subject.suite.cases}
    cases = []
    sources = []
    for home in _rivals(subject, skills, added):
        sources.append(SkillSource(path=f"../{home.name}", files=instructions_of(home)))
        requests = [
            case for case in _requests_of(home, skills[home], subject.skill.name) if request_key(case) not in taken
        ]
        for case in _closest(requests, added):
            taken.add(request_key(case))
            cases.append(_borrowed(case, home.name))
    return cases, tuple(sources)


def _borrowed(case: Case, skill: str) -> Case:
    return Case(
        id=f"{NEIGHBOUR_CASE}{skill}-{case.id}",
        title=f"A request for {skill}",
        tag="trigger_test",
        prompt=case.prompt,
        context=case.context,
        should_trigger=False,
        generated=True,
    )


def _added_words(old: str, new: str) -> set[str]:
    """Those of the new phrases, also where the old text had a word elsewhere."""
    before, after = _PIECE.findall(old), _PIECE.findall(new)
    added = []
    for tag, _, _, start, end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag != "equal":
            added.append("".join(after[start:end]))
    return words_of(" ".join(added)) - _IN_ANY_DESCRIPTION


def _rivals(subject: Subject, skills: dict[Path, Skill], added: set[str]) -> list[Path]:
    """Half of them are nearest to the new words, and the rest to the skill as it was."""
    words = {home: words_of(f"{skill.name} {offer_of(skill)}") for home, skill in skills.items()}
    claimed = [home for home in ranked(added, words) if added & words[home]]
    similar = [home for home in most_similar(subject) if home in skills]
    return list(dict.fromkeys([*claimed[: MAX_NEIGHBOURS // 2], *similar]))[:MAX_NEIGHBOURS]


def _requests_of(home: Path, skill: Skill, repaired: str) -> list[Case]:
    """Its trigger cases; else the requests of its other cases; else what its own description asks for."""
    try:
        cases = [case for case in load_suite(home).cases if case.prompt and not case.needs_service]
    except UpperError:
        cases = []
    triggers = [case for case in cases if case.should_trigger]
    # A request that the neighbour's own suite hands to the repaired skill is not the neighbour's.
    ordinary = [case for case in cases if case.should_trigger is None and not deferred_to(case, [repaired])]
    return triggers or ordinary or _described_requests(skill)


def _described_requests(skill: Skill) -> list[Case]:
    phrases = ["".join(groups).strip(" ,.") for groups in _QUOTED.findall(offer_of(skill))]
    if not phrases and skill.description:
        phrases = [f"I need help with this: {skill.description}"]
    return [Case(id=f"described-{number}", prompt=phrase) for number, phrase in enumerate(phrases, 1)]


def _closest(requests: list[Case], added: set[str]) -> list[Case]:
    by_key = {request_key(case): case for case in requests}
    order = ranked(added, {key: words_of(key) for key in by_key})
    return [by_key[key] for key in order[:MAX_REQUESTS_EACH]]
