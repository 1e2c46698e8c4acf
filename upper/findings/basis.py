"""Why the behaviour that a test expects is the right one. A model names the basis, and code looks it up."""

import re
from typing import Literal

from pydantic import BaseModel, Field

from upper.evaluate.script_test_files import is_script_test
from upper.skill.snapshot import Snapshot
from upper.system.text import clip, estimated_tokens

_LEAST_TOKENS = 3
_QUOTE_CHARACTERS = 300
_MARKUP = re.compile(r"""[\s*_`#>|"'“”‘’]+""")
_CRASH = re.compile(
    r"\b(?!AssertionError)\w+(?:Error|Exception)\b|unbound variable|syntax error"
    r"|command not found|bad substitution|Segmentation fault|No such file or directory"
)


class Basis(BaseModel):
    kind: Literal["user", "skill", "crash"]
    quote: str = Field(description="Copied exactly from the user's words, a file of the skill, or the crash's message")


class NoBasis(Exception):
    """The message tells the model what would count."""


def verify_basis(basis: Basis, skill: Snapshot, user_words: str, failure: str) -> str:
    """The basis as a report cites it. `failure` is what the reproduction printed."""
    quote = clip(" ".join(basis.quote.split()), _QUOTE_CHARACTERS)
    wanted = _bare(basis.quote)
    is_all_they_said = bool(wanted) and wanted == _bare(user_words)
    if estimated_tokens(quote) < _LEAST_TOKENS and not is_all_they_said:
        raise NoBasis("The quotation is too short to show what is expected. Quote a whole phrase.")
    if basis.kind == "user":
        if wanted not in _bare(user_words):
            raise NoBasis("The user did not write those words. Quote them exactly, or name another basis.")
        return f'the user: "{quote}"'
    if basis.kind == "crash":
        if wanted not in _bare(failure) or not _CRASH.search(failure):
            raise NoBasis("The test's failure shows no such crash. Put the command's stderr in the failure message.")
        return f"a crash: {quote}"
    place = find_quotation(basis.quote, skill)
    if place is None:
        raise NoBasis("No file of the skill holds that quotation. Copy one unbroken passage exactly.")
    return f'{place}: "{quote}"'


def find_quotation(quote: str, skill: Snapshot) -> str | None:
    """Its file and line. Line breaks, case and Markdown marks may differ."""
    wanted = _bare(quote)
    if not wanted:
        return None
    documents_first = sorted(skill, key=lambda path: (not path.endswith(".md"), is_script_test(path, skill)))
    for path in documents_first:
        text = skill.text(path) or ""
        start = _bare(text).find(wanted)
        if start < 0:
            continue
        for number, line in enumerate(text.split("\n"), 1):
            start -= len(_bare(line))
            if start < 0:
                return f"{path}:{number}"
    return None


def _bare(text: str) -> str:
    return _MARKUP.sub("", text).casefold()
