"""Added text that serves only the example of a complaint, whose reproduction is a script test."""

import posixpath
import re
from collections.abc import Collection, Iterator

from upper.evaluate.script_test_files import runner_of
from upper.repair.guards.change import Change, Refusal
from upper.repair.guards.leak.added import Known, Passage

_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?")
_LEAST_DIGITS = 3


def example_ties(
    passages: list[Passage], change: Change, frozen: Collection[str], user_words: str, known: Known
) -> Iterator[Refusal]:
    """The user's answer may stand in the skill as a fact. Beside their file's name or values it is a lookup."""
    held = [path for path in frozen if path in change.old]
    if not held:
        return
    inputs = [path for path in held if not runner_of(path)]
    given = _numbers(" ".join(change.old.text(path) or "" for path in inputs))
    old = _numbers(known.text)
    answers = _numbers(user_words) - given - old
    values = given - old - _numbers(user_words)
    names = [name for name in map(posixpath.basename, inputs) if name not in known.text]
    places = [path for path in held if path not in known.text]
    for passage in passages:
        for statement in passage.statements():
            numbers = _numbers(statement.text)
            names_the_input = numbers & values or any(name in statement.text for name in names)
            if numbers & answers and names_the_input:
                detail = f"{statement} ties the example's input to its answer, which helps no other input."
                yield Refusal("leak", f"{detail} Mend the method that leads to the answer.")
            elif statement.is_code and any(path in statement.text for path in places):
                yield Refusal(
                    "leak", f"{statement} names a file of the reproduction. The skill must not know its test."
                )


def _numbers(text: str) -> set[float]:
    """Those that are too long to be there by chance."""
    found = set()
    for written in _NUMBER.findall(text):
        if sum(map(str.isdigit, written)) >= _LEAST_DIGITS:
            found.add(float(written.replace(",", "")))
    return found
