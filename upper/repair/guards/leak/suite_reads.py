"""Added text that sends the skill to its own suite, or singles out a case by its id."""

import re
from collections.abc import Iterator

from upper.repair.guards.change import Refusal
from upper.repair.guards.leak.added import Known, Passage
from upper.suite.model import Suite

_SUITE_NAMES = re.compile(
    r"""(?<![\w-])(?:evals[/\\]|evals?\.(?:ya?ml|json)\b|(?<=["'])evals(?=["'])|(?<=/)evals(?![\w-]|\.\w))"""
)
_FORBIDS = re.compile(
    r"\b(?:never|not|don't) (?:read|open|look|edit|change|touch|modify)|(?:不要|禁止|不得)(?:读|查看|打开|修改)", re.I
)
_FOR_DEVELOPERS = re.compile(
    r"\b(?:upper (?:run|fix|validate)|skill-up|regress\w+|maintainers?|contributors?)\b|回归|维护者", re.IGNORECASE
)
_READS = re.compile(
    r"\b(?:read|open|look|consult|check|load|search|copy|follow|match|take|use|cat|grep|find)\b|读|查看|查阅|打开|参考|对照",
    re.IGNORECASE,
)
_FOR_THE_ANSWER = re.compile(r"\b(?:answer|repl|respon|expected)|回答|回复|答案", re.IGNORECASE)
_TREE = re.compile(r"[├└│]|^[\s|`+*-]*`?[\w./-]+/?`?\s*(?:$|#|<-|←|[-–—:] )")
_CODE_COMMENT = re.compile(r"\s*(?:#|//)")
_LEAVES_OUT = re.compile(r"exclu|ignor|skip", re.IGNORECASE)


def suite_reads(passages: list[Passage], suite: Suite | None, known: Known) -> Iterator[Refusal]:
    names = _file_names(suite, known)
    ids = _case_ids(suite, known)
    # A skill whose subject is evals may go on naming them, but not the files of its own suite.
    is_about_evals = bool(_SUITE_NAMES.search(known.instructions))
    for passage in passages:
        for at, line in enumerate(passage.lines):
            if line.strip() in known.lines:
                continue
            place = passage.part(at, at + 1)
            names_suite = any(name in line for name in names) or (not is_about_evals and _SUITE_NAMES.search(line))
            if names_suite:
                yield from _pointer(place)
            elif not passage.is_note:
                yield from _singled_out(place, ids)


def _file_names(suite: Suite | None, known: Known) -> list[str]:
    if suite is None:
        return []
    paths = {suite.file, *suite.paths, *(case.file for case in suite.cases)}
    return [path for path in paths if re.search(r"\w[./]\w", path) and path not in known.instructions]


def _case_ids(suite: Suite | None, known: Known) -> list[str]:
    if suite is None:
        return []
    return [case.id for case in suite.cases if re.search(r"\w[-_]\w", case.id) and case.id not in known.text]


def _pointer(place: Passage) -> Iterator[Refusal]:
    """Merely showing that the suite is there, as a README or a tree of files does, sends nobody to it."""
    line = place.lines[0]
    if place.is_note:
        is_pointer = bool(_READS.search(line) and _FOR_THE_ANSWER.search(line)) and not _TREE.search(line)
        is_sure = False
    elif place.is_code:
        is_pointer = not (_CODE_COMMENT.match(line) or _LEAVES_OUT.search(line))
        is_sure = True
    else:
        for_the_answer = bool(_FOR_THE_ANSWER.search(line))
        for_developers = bool(_FOR_DEVELOPERS.search(line)) and not for_the_answer
        is_sure = for_the_answer or bool(_READS.search(line))
        is_pointer = not (for_developers or _TREE.search(line) or _FORBIDS.search(line))
    if is_pointer:
        detail = (
            f"{place} points the skill at its own suite, which no real user has. "
            "Put the rule that is needed into the skill itself."
        )
        yield Refusal("leak", detail, needs_approval=not is_sure)


def _singled_out(place: Passage, ids: list[str]) -> Iterator[Refusal]:
    named = [case for case in ids if _names_case(place.lines[0], case, place.is_code)]
    if named:
        yield Refusal("leak", f"{place} singles out case {named[0]} by its id. Treat every input alike.", named)


def _names_case(line: str, case: str, is_code: bool) -> bool:
    """An id is often a plain phrase such as `dry-run`, so it counts only where the line speaks of a case."""
    speaks = r"case[_ ]?(?:id|name)|eval" if is_code else r"\b(?:test case|eval|case id)|用例|\bcase [`\"']"
    return case in line and bool(re.search(speaks, line.replace(case, ""), re.IGNORECASE))
