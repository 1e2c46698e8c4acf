"""Look for each kind of leak in what a patch adds."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from upper.repair.guards.change import Change, Refusal
from upper.repair.guards.leak.added import Known, Passage, added_passages
from upper.repair.guards.leak.copies import copies
from upper.repair.guards.leak.criteria import copied_criteria
from upper.repair.guards.leak.example import example_ties
from upper.repair.guards.leak.keyed import keyed_answers
from upper.repair.guards.leak.keywords import emitted_keywords
from upper.repair.guards.leak.material import Material, materials
from upper.repair.guards.leak.suite_reads import suite_reads
from upper.repair.guards.leak.ties import ties
from upper.skill.model import SKILL_FILE
from upper.skill.read import parse_skill
from upper.skill.verification import is_verification_skill
from upper.suite.model import Case, Context

_SEARCHES = (copies, ties, keyed_answers, copied_criteria, emitted_keywords)


def leak_refusal(change: Change, user_words: str = "", reproductions: Collection[str] = ()) -> Refusal | None:
    if not change.skill_paths:
        return None
    known = Known(change, user_words)
    passages = added_passages(change, known)
    suite = change.old_suite or change.new_suite
    found = list(suite_reads(passages, suite, known))
    found += example_ties(passages, change, reproductions, user_words, known)
    if suite:
        found += _copied_files(change)
        found += _taken_from_cases(passages, materials(_teachable(change, suite.cases)), known)
    if not found:
        return None
    first = min(found, key=lambda refusal: refusal.needs_approval)
    alike = (refusal for refusal in found if refusal.needs_approval == first.needs_approval)
    return replace(first, cases=list(dict.fromkeys(case for refusal in alike for case in refusal.cases)))


def _taken_from_cases(passages: list[Passage], cases: list[Material], known: Known) -> Iterator[Refusal]:
    """A note for people may fairly show a case, but it is installed too, so the user is asked."""
    instructions = [passage for passage in passages if not passage.is_note]
    notes = [passage for passage in passages if passage.is_note]
    for search in _SEARCHES:
        yield from search(instructions, cases, known)
        for refusal in search(notes, cases, known) if notes else ():
            yield replace(refusal, needs_approval=True)


def _teachable(change: Change, cases: list[Case]) -> list[Case]:
    """A verification skill's fixture is the application itself, whose addresses and names the skill must know."""
    if is_verification_skill(parse_skill(change.old.text(SKILL_FILE) or "", change.folder_name)):
        return [case.model_copy(update={"context": Context()}) for case in cases]
    return cases


def _copied_files(change: Change) -> Iterator[Refusal]:
    """Files that have no text to compare."""
    held = {file.data: path for path, file in change.old.items() if change.in_suite(path) and file.text is None}
    for path in change.skill_paths:
        file = change.new.get(path)
        if (
            file
            and not file.link
            and file.data in held
            and all(file != change.old[p] for p in change.old if change.in_skill(p))
        ):
            yield Refusal(
                "leak", f"{path} is a copy of a file of the suite. Make the skill work from its input instead."
            )
