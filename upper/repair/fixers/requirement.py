"""A failed check in words that a small model can follow, and whether its rule still says the same."""

import json
import re

_QUOTED = re.compile(r'(?<!\S)"((?:[^"\\`]|\\["\\])+)"')
_PADDING = r"(?:\\[sW]\*|\\b)*"
_LITERAL_PATTERN = re.compile(
    rf"(?P<verb>matches|does not match) /(?:\(\?[ims]+\))?(?P<start>\^)?{_PADDING}"
    rf"(?P<text>(?:[^\\.^$*+?()\[\]{{}}|`]|\\[^\w`])+){_PADDING}(?P<end>\$)?/$"
)
_VERBS = {
    (False, False): ("contains", "does not contain"),
    (True, False): ("starts with", "does not start with"),
    (False, True): ("ends with", "does not end with"),
    (True, True): ("is exactly", "is not exactly"),
}
_ABOUT_TEXT = re.compile(r'\b(?:contains?|match(?:es)?|with|exactly|one of) ["/]')
_LITERALS = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|(?<!\S)/.*/')
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|avoid|without)\b|n't", re.IGNORECASE)


class Requirement:
    def __init__(self, check: str) -> None:
        self._check = _LITERAL_PATTERN.sub(_in_words, check)

    @property
    def question(self) -> str:
        """A small model drops the punctuation of quoted words, but copies code exactly."""
        return _QUOTED.sub(lambda found: f"`{_unquoted(found)}`", self._check)

    def rule_from(self, answer: str) -> str | None:
        """None if it lost the check's words or turned it round.

        Any new line can move a small model's replies, so the gate alone would let such a rule in.
        """
        rule = _as_prose(answer)
        if not all(_unquoted(found) in rule for found in _QUOTED.finditer(self._check)):
            return None
        return None if _ABOUT_TEXT.search(self._check) and _forbids(rule) != _forbids(self._check) else rule


def _in_words(pattern: re.Match[str]) -> str:
    """For a pattern that is only text and anchors. A small model misreads even those."""
    wanted, forbidden = _VERBS[bool(pattern["start"]), bool(pattern["end"])]
    text = json.dumps(re.sub(r"\\(.)", r"\1", pattern["text"]), ensure_ascii=False)
    return f"{wanted if pattern['verb'] == 'matches' else forbidden} {text}"


def _forbids(sentence: str) -> bool:
    return bool(_NEGATION.search(_LITERALS.sub("", sentence)))


def _unquoted(found: re.Match[str]) -> str:
    """Without quotes of its own, at which a small model ends its JSON string. `_as_prose` puts them back."""
    return re.sub(r"\\(.)", r"\1", found[1]).strip('"')


def _as_prose(rule: str) -> str:
    """Under test it is the other way round: it keeps the case of quoted words, and not of code."""
    rule = re.sub(r"`([^`]+)`", lambda code: code[0] if '"' in code[1] else f'"{code[1]}"', rule)
    return f"{rule}." if rule.endswith(('"', "`")) and not rule.endswith('."') else rule
