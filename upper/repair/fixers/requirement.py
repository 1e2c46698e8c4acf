"""Failed checks in words that a small model can follow, and whether its rule still says the same."""

import json
import re

from upper.results.trial import Trial

_QUOTED = re.compile(r'(?<!\S)"((?:[^"\\`]|\\["\\])+)"')
_PADDING = r"(?:\\[sW]\*|\\b)*"
_LITERAL_PATTERN = re.compile(
    rf"(?P<verb>matches|does not match) /(?P<flags>\(\?[ims]+\))?(?P<start>\^)?{_PADDING}"
    rf"(?P<text>(?:[^\\.^$*+?()\[\]{{}}|`]|\\[^\w`]|\\[dw]\+?)+){_PADDING}(?P<end>\$)?/$"
)
_STAND_INS = {r"\d+": "<number>", r"\d": "<digit>", r"\w+": "<word>", r"\w": "<text>"}
_STAND_IN = re.compile("|".join(_STAND_INS.values()))
_VERBS = {
    (False, False): ("contains", "does not contain"),
    (True, False): ("starts with", "does not start with"),
    (False, True): ("ends with", "does not end with"),
    (True, True): ("is exactly", "is not exactly"),
}
_ABOUT_TEXT = re.compile(r'\b(?:contains?|match(?:es)?|with|exactly|one of) ["/]')
_LITERALS = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|(?<!\S)/.*/')
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|avoid|without)\b|n't", re.IGNORECASE)
_CODE = re.compile(r"`([^`]+)`")
_CHECKS_IN_A_RULE = 3


class Requirement:
    """One check, or several that one rule of format would meet together."""

    def __init__(self, *checks: str) -> None:
        self.checks = checks
        self._text = "; ".join(_LITERAL_PATTERN.sub(_in_words, check) for check in checks)

    @property
    def literals(self) -> list[str]:
        pieces = [piece for found in _QUOTED.finditer(self._text) for piece in _STAND_IN.split(_unquoted(found))]
        return [piece.strip() for piece in pieces if piece.strip()]

    @property
    def question(self) -> str:
        """A small model drops the punctuation of quoted words, but copies code exactly."""
        return _QUOTED.sub(_as_code, self._text)

    def rule_from(self, answer: str) -> str | None:
        """Return the model's answer as a rule, or None if it lost the checks' words or turned them round.

        Any new line can move a small model's replies, so the gate alone would let such a rule in.
        """
        rule = _as_prose(answer)
        if not all(literal in rule for literal in self.literals):
            return None
        # A small model may copy the words of its prompt's examples.
        if any(code not in self.question for code in _CODE.findall(answer)):
            return None
        return None if _ABOUT_TEXT.search(self._text) and _forbids(rule) != _forbids(self._text) else rule


def requirements_of(trial: Trial) -> list[Requirement]:
    """Return what a rule could be asked for, the likeliest first.

    A check for the request's own words is about this case alone, so it is the last resort.
    """
    each = [Requirement(check.text) for check in trial.failed_checks]
    general = [one for one in each if not any(literal in trial.prompt for literal in one.literals)] or each
    wanted = [one.checks[0] for one in general if one.literals and not _forbids(one.question)]
    if len(wanted) < 2:
        return general
    return [Requirement(*wanted[:_CHECKS_IN_A_RULE]), *general]


def _as_code(found: re.Match[str]) -> str:
    has_own_quotes = found[1].startswith('\\"') and found[1].endswith('\\"')
    return f"{'the JSON key ' if has_own_quotes else ''}`{_unquoted(found)}`"


def _in_words(pattern: re.Match[str]) -> str:
    """Put a pattern of text, anchors, digits and letters in words. A small model misreads even those."""
    wanted, forbidden = _VERBS[bool(pattern["start"]), bool(pattern["end"])]
    if "m" in (pattern["flags"] or "") and (pattern["start"] or pattern["end"]):
        wanted, forbidden = f"has a line that {wanted}", f"has no line that {wanted}"
    text = re.sub(r"\\[dw]\+?|\\(.)", lambda found: _STAND_INS.get(found[0]) or found[1], pattern["text"])
    return f"{wanted if pattern['verb'] == 'matches' else forbidden} {json.dumps(text, ensure_ascii=False)}"


def _forbids(sentence: str) -> bool:
    return bool(_NEGATION.search(_LITERALS.sub("", sentence)))


def _unquoted(found: re.Match[str]) -> str:
    """Without quotes of its own, at which a small model ends its JSON string. `_as_prose` puts them back."""
    return re.sub(r"\\(.)", r"\1", found[1]).strip('"')


def _as_prose(rule: str) -> str:
    """Under test it is the other way round: it keeps the case of quoted words, and not of code."""
    rule = _CODE.sub(lambda code: code[0] if '"' in code[1] else f'"{code[1]}"', rule)
    return f"{rule}." if rule.endswith(('"', "`")) and not rule.endswith('."') else rule
