"""Whether a statement gives a fact that stands only in a case.

A scope, address, identifier or figure is a fact. An ordinary word or a piece of markup is a rule's to name.
"""

import re

from upper.repair.guards.leak.lookup import Mention
from upper.repair.guards.leak.words import is_number, joined, terms, tokens

_SPECIFIC = re.compile(
    r"://|\w@\w|(?:^|\s)(?:~|\.{0,2})/\w[\w.-]*/|~/|[a-z]-[a-z]+:[a-z]|^[a-z_]+(?::[a-z_]+)+$|^#[a-z][\w-]+$"
    r"|^[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|io|dev|cn|internal|local)\b|\b[A-Za-z]{2,}-\d{2,}\b|^[a-z]+(?:-[a-z]+)+-\d$"
)
_STATES = re.compile(r"(?:\b(?:is|are)\b|是|为|:)[\s\"'`*“「]*(?=(\S.{0,40}))")
_ABOUT_FORM = re.compile(
    r"\b(?:head\w+|section|title|label|prefix|line|word|column|field|format|marker|trailer|footer|template)s?\b|标题|格式",
    re.IGNORECASE,
)
_LIMIT = re.compile(r"\d+[\s-]*(?:char|word|line|column|sentence|字|行)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.;!?]\s|[。;!?]")


def is_fact(mention: Mention) -> bool:
    answer, case = mention.answer, mention.case
    phrase = joined(answer.tokens)
    inputs = (source.phrase for source in case.sources if source.kind in ("prompt", "fixture"))
    if answer.one_of_many or phrase in mention.known.phrase:
        return False
    if mention.known.user_said(answer.tokens) and not mention.may_be_computed:
        return False
    return _sounds_factual(mention) and not any(phrase in text for text in inputs)


def _sounds_factual(mention: Mention) -> bool:
    answer, case = mention.answer, mention.case
    if mention.is_result or (_SPECIFIC.search(answer.text) and answer.text.casefold() in mention.text.casefold()):
        return True
    if mention.statement.is_code or not case.is_question:
        return False
    return any(_answers_question(sentence, mention) for sentence in _SENTENCE_END.split(mention.text))


def _answers_question(sentence: str, mention: Mention) -> bool:
    """It is about what the case asks, and gives the expected figure or name."""
    answer = mention.answer
    if not (terms(tokens(sentence)) - terms(answer.tokens)) & mention.case.input_terms:
        return False
    if any(map(is_number, answer.tokens)):
        return joined(answer.tokens) in joined(tokens(_LIMIT.sub("", sentence)))
    stated = any(joined(tokens(rest)).startswith(joined(answer.tokens)) for rest in _STATES.findall(sentence))
    return stated and answer.text.istitle() and not _ABOUT_FORM.search(sentence)
