"""Look for each kind of leak in what a patch adds."""

import re
from collections.abc import Iterator
from dataclasses import replace

from upper.repair.guards.change import Change, Refusal
from upper.repair.guards.leak.added import Known, Passage, added_passages
from upper.repair.guards.leak.copies import copies
from upper.repair.guards.leak.material import materials
from upper.repair.guards.leak.ties import ties
from upper.skill.model import SKILL_FILE
from upper.skill.read import parse_skill
from upper.skill.verification import is_verification_skill
from upper.suite.model import Case, Context, Suite

_SUITE_NAMES = re.compile(
    r"""(?<![\w-])(?:evals[/\\]|evals?\.(?:ya?ml|json)\b|(?<=["'])evals(?=["'])|(?<=/)evals(?![\w-]|\.\w))"""
)
_FORBIDS = re.compile(
    r"\b(?:never|not|don't) (?:read|open|look|edit|change|touch|modify)|(?:不要|禁止|不得)(?:读|查看|打开|修改)", re.I
)
_RUNS_SUITE = re.compile(r"\b(?:upper|skill-up) (?:run|fix|validate)\b")


def leak_refusal(change: Change, user_words: str = "") -> Refusal | None:
    if not change.skill_paths:
        return None
    known = Known(change, user_words)
    passages = added_passages(change, known)
    suite = change.old_suite or change.new_suite
    found = list(_suite_reads(passages, suite, known))
    if suite:
        cases = materials(_teachable(change, suite.cases))
        found += [*_copied_files(change), *copies(passages, cases, known), *ties(passages, cases, known)]
    if not found:
        return None
    first = min(found, key=lambda refusal: refusal.needs_approval)
    alike = (refusal for refusal in found if refusal.needs_approval == first.needs_approval)
    return replace(first, cases=list(dict.fromkeys(case for refusal in alike for case in refusal.cases)))


def _teachable(change: Change, cases: list[Case]) -> list[Case]:
    """A verification skill's fixture is the application itself, whose addresses and names the skill must know."""
    if is_verification_skill(parse_skill(change.old.text(SKILL_FILE) or "", change.folder_name)):
        return [case.model_copy(update={"context": Context()}) for case in cases]
    return cases


def _suite_reads(passages: list[Passage], suite: Suite | None, known: Known) -> Iterator[Refusal]:
    """A skill whose subject is evals may go on naming them, but not the files of its own suite."""
    paths = {suite.file, *suite.paths, *(case.file for case in suite.cases)} if suite else set()
    names = [path for path in paths if re.search(r"\w[./]\w", path) and path not in known.text]
    ids = (
        [case.id for case in suite.cases if re.search(r"\w[-_]\w", case.id) and case.id not in known.text]
        if suite
        else []
    )
    general = not _SUITE_NAMES.search(known.text)
    for passage in passages:
        for at, line in enumerate(passage.lines):
            if line.strip() in known.lines or (
                not passage.is_code and (_FORBIDS.search(line) or _RUNS_SUITE.search(line))
            ):
                continue
            if (general and _SUITE_NAMES.search(line)) or any(name in line for name in names):
                detail = f"{passage.part(at, at + 1)} points the skill at its own suite, which no real user has."
                yield Refusal("leak", f"{detail} Put the rule that is needed into the skill itself.")
            elif named := [case for case in ids if _names_case(line, case, passage.is_code)]:
                detail = f"{passage.part(at, at + 1)} singles out case {named[0]} by its id."
                yield Refusal("leak", f"{detail} Treat every input alike.", named)


def _names_case(line: str, case: str, is_code: bool) -> bool:
    """An id is often a plain phrase such as `dry-run`, so it counts only where the line speaks of a case."""
    speaks = r"case[_ ]?(?:id|name)|eval" if is_code else r"\b(?:test case|eval|case id)|用例|\bcase [`\"']"
    return case in line and bool(re.search(speaks, line.replace(case, ""), re.IGNORECASE))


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
