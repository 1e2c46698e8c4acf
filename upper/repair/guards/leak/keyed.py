"""Added text that gives an answer for one case, which it knows by its number, its id or a name in its request."""

import re
from collections.abc import Iterator

from upper.repair.guards.change import Refusal
from upper.repair.guards.leak.added import Known, Passage
from upper.repair.guards.leak.material import Answer, Material
from upper.repair.guards.leak.words import clean, is_number, joined, terms, tokens

_CASE = r"(?:test[ -]case|eval(?:uation)?(?:[ -]case)?|case|test|scenario|prompt|question|request|task)"
_ORDINAL = r"(?:first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|last|\d+(?:st|nd|rd|th))"
_BY_NUMBER = re.compile(
    rf"\b{_CASE}[ _-]?(?:#|no\. ?|number )?\d{{1,3}}\b(?![.,]\d)|\bthe {_ORDINAL} {_CASE}\b"
    r"|第[一二三四五六七八九十\d]+[个条道]?(?:用例|测试|问题|题|请求)|用例 ?\d+",
    re.IGNORECASE,
)
_TELLS = re.compile(
    r"\b(?:write|answer|reply|respond|say|output|print|return|report|state|give|quote|put)\b(?! that\b)"
    r"|回答|回复|输出|返回|写",
    re.IGNORECASE,
)
_ANSWERS_WITH = re.compile(r"\b(?:answer|reply to|respond to)\b.{1,40}\bwith\b", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|when|whenever|for|given|asked)\b|如果|若|当|遇到|对于", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.;!?]\s+|[。;]")
_SLACK = 3
"""Words that may stand between the verb and the answer, as in "reply with exactly"."""


def keyed_answers(passages: list[Passage], cases: list[Material], known: Known) -> Iterator[Refusal]:
    for passage in passages:
        for case in cases:
            answers = [answer for answer in case.answers if joined(answer.tokens) in passage.phrase]
            for statement in passage.statements() if answers else ():
                is_old = all(line.strip() in known.lines for line in statement.lines)
                if not is_old:
                    yield from _refusals(statement, case, answers, known)


def _refusals(statement: Passage, case: Material, answers: list[Answer], known: Known) -> Iterator[Refusal]:
    for sentence in _SENTENCE_END.split(clean(statement.text).replace("\n", " ")):
        for answer in answers:
            if joined(answer.tokens) not in joined(tokens(sentence)):
                continue
            lead = _lead_up(sentence, answer)
            is_given = lead is not None or _is_row(sentence, answer) or _ANSWERS_WITH.search(sentence)
            if _points_at_case(sentence, case) and is_given:
                yield _refusal(statement, case, needs_approval=False)
            elif lead and not answer.one_of_many and _names_input(lead, case, answer):
                # With a name that the skill knew, this may be a real rule about that name.
                is_result = any(is_number(token) and token not in known.terms for token in answer.tokens)
                yield _refusal(statement, case, needs_approval=not is_result)


def _lead_up(sentence: str, answer: Answer) -> str | None:
    """The rest of a sentence that tells the agent to give this answer, or None if it does not."""
    for verb in _TELLS.finditer(sentence):
        following = tokens(sentence[verb.end() :])
        if joined(answer.tokens) in joined(following[: len(answer.tokens) + _SLACK]):
            return sentence[: verb.start()] + " " + sentence[verb.end() :]
    return None


def _points_at_case(sentence: str, case: Material) -> bool:
    has_id = len(tokens(case.case)) >= 2 and re.search(rf"(?<![\w/-]){re.escape(case.case)}(?![\w/-])", sentence)
    return bool(has_id or _BY_NUMBER.search(sentence))


def _is_row(sentence: str, answer: Answer) -> bool:
    """`Case 2: EUR 41.75`, or the same in a table or a dictionary."""
    cells = [tokens(cell) for cell in re.split(r"[-=]>|[→|=:]", sentence)]
    return len(cells) > 1 and answer.tokens in cells


def _names_input(rest: str, case: Material, answer: Answer) -> bool:
    """The sentence depends on a name or an amount in this case's request."""
    if not (_CONDITION.search(rest) or ":" in rest):
        return False
    keys = terms(tokens(rest)) - terms(answer.tokens)
    if any(map(is_number, answer.tokens)):
        return bool(keys & case.capitalised) or any(map(is_number, keys & case.own_terms))
    return bool(keys & case.names) and not terms(answer.tokens) <= case.input_terms


def _refusal(statement: Passage, case: Material, *, needs_approval: bool) -> Refusal:
    detail = (
        f"{statement} gives the answer of case {case.case} for just that case, which helps no other request. "
        "Describe the method that leads to the answer."
    )
    return Refusal("leak", detail, [case.case], needs_approval)
