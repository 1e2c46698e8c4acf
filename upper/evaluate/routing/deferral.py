"""Find the skills that a case expects the agent to hand the request to."""

import re
from collections.abc import Iterable

from upper.suite.model import Case

_HANDS_OVER = (
    r"\b(?:defer|rout|redirect|delegat|hand(?:s|ed|ing)?[ -]?(?:off|over)|refer|cross-referenc|point|switch)\w*"
    r"(?: [\w'-]+){0,4}?(?: to)?(?: the)? |(?:交给|转交|转给|路由到|改用) ?"
)
_ABOUT_SKILLS = re.compile(rf"skill|技能|навык|{_HANDS_OVER}", re.IGNORECASE)


def may_defer(case: Case) -> bool:
    """A quick look, which spares most cases a search of the neighbouring folders."""
    has_name = any("-" in keyword for keyword in case.expects().keywords)
    return has_name or any(_ABOUT_SKILLS.search(text) for text in _expectations(case))


def deferred_to(case: Case, names: Iterable[str]) -> list[str]:
    """Those of the names that the case's checks speak of as skills."""
    texts = _expectations(case)
    keywords = case.expects().keywords
    found = []
    for name in names:
        is_keyword = "-" in name and name in keywords
        if is_keyword or any(_names_as_skill(text, name) for text in texts):
            found.append(name)
    return found


def _expectations(case: Case) -> list[str]:
    expected = case.expects()
    return [*expected.criteria, *expected.references, *expected.keywords]


def _names_as_skill(text: str, name: str) -> bool:
    """Many names are ordinary words, such as `pricing`, so the words around them decide."""
    if name.lower() not in text.lower():
        return False
    written = rf"[`'\"/]?(?<![a-z0-9_-]){re.escape(name)}(?![a-z0-9_-])[`'\"]?"
    others = r"(?:(?:,| or| and| and/or)+ [\w`-]+){0,3}"
    forms = [
        rf"{written}{others} ?(?:skills?\b|技能)",
        rf"(?:\bskill|技能|навык\w*):? ?{written}",
        rf"\b(?:defers?|routes?|hands? off|hands? over) to (?:the )?{written}",
    ]
    if "-" in name:
        forms.append(rf"(?:{_HANDS_OVER}){written}")
    return bool(re.search("|".join(forms), text, re.IGNORECASE))
