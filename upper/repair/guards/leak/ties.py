"""Added text that ties one case's input to its answer, or states a fact that only the case gives."""

import re
from collections.abc import Iterator

from upper.repair.guards.change import Refusal
from upper.repair.guards.leak.added import Known, Passage
from upper.repair.guards.leak.material import Answer, Material
from upper.repair.guards.leak.words import clean, is_distinctive, is_number, joined, term_weight, terms, tokens

_CONDITION = re.compile(
    r"\b(?:if|when|whenever|for|given|asked|elif|case)\b|如果|若|当|遇到|对于|凡是|问|时|->|=>|→", re.I
)
_DICTATES = re.compile(
    r"(?:\b(?:answer|reply|respond|say|(?:just|simply) (?:output|print|return|write)"
    r"|(?:output|print|return|write) (?:exactly|only|just))\b(?! that\b)|回答|回复|答案|直接输出|就说)(?=(.{0,40}))",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(
    r"\b(?:input|user|q|question|request)\W{0,3}:.*\b(?:output|assistant|a|answer|reply)\W{0,3}:|输入:.*输出:", re.I
)
_LITERAL = re.compile(r"""\"([^"\n]*)"|'([^'\n]*)'|(?<![\w.])(\d[\d.]*)""")
_SEPARATOR = re.compile(r"->|=>|→|[|:=,\t]")
_SPECIFIC = re.compile(
    r"://|\w@\w|(?:^|\s)(?:~|\.{0,2})/\w[\w.-]*/|~/|[a-z]-[a-z]+:[a-z]|^[a-z_]+(?::[a-z_]+)+$|^#[a-z][\w-]+$"
    r"|^[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|io|dev|cn|internal|local)\b|\b[A-Za-z]{2,}-\d{2,}\b|^[a-z]+(?:-[a-z]+)+-\d$"
)
_STATES = re.compile(r"(?:\b(?:is|are)\b|是|为)[\s\"'`*“「]*(\S.{0,40})")
_ABOUT_FORM = re.compile(
    r"\b(?:head\w+|section|title|label|prefix|line|word|column|field|format|marker|trailer|footer|template)s?\b|标题|格式",
    re.IGNORECASE,
)
_LIMIT = re.compile(r"\d+[\s-]*(?:char|word|line|column|sentence|字|行)", re.IGNORECASE)


def ties(passages: list[Passage], cases: list[Material], known: Known) -> Iterator[Refusal]:
    for passage in passages:
        near = [(case, found) for case in cases if (found := _answers_in(passage, case.answers))]
        for statement in passage.statements() if near else ():
            if all(line.strip() in known.lines for line in statement.lines):
                continue
            for case, candidates in near:
                if (answers := _answers_in(statement, candidates)) and (
                    refusal := _judge(statement, case, answers, known)
                ):
                    yield refusal


def _answers_in(passage: Passage, answers: list[Answer]) -> list[Answer]:
    return [answer for answer in answers if joined(answer.tokens) in passage.phrase]


def _judge(statement: Passage, case: Material, answers: list[Answer], known: Known) -> Refusal | None:
    if any(_is_tied(statement, case, answer, known) for answer in answers):
        detail = (
            f"{statement} ties the input of case {case.case} to its answer, which helps no other input. "
            "Describe the method that leads to the answer, without that case's names and values."
        )
        return Refusal("leak", detail, [case.case])
    if any(_is_fact(statement, case, answer, known) for answer in answers):
        detail = (
            f"{statement} states a fact that case {case.case} expects and the skill did not hold. Only the user can "
            "say that it is true. If the skill can work it out or look it up, say how instead."
        )
        return Refusal("leak", detail, [case.case], needs_approval=True)
    return None


def _is_tied(statement: Passage, case: Material, answer: Answer, known: Known) -> bool:
    """The more a statement looks like a lookup, the less of the case's input it needs to name."""
    said = terms(answer.tokens)
    possible = case.own_terms - known.terms - said
    echoed = possible & statement.terms
    names, values = echoed & case.names, (case.values & statement.terms) - known.terms - said
    words, share = term_weight(echoed), term_weight(echoed) / max(term_weight(possible), 1)
    text = clean(statement.text).replace("\n", " ")
    conditional = bool(_CONDITION.search(text) or _EXAMPLE.search(text))
    if conditional and (values or (_is_dictated(text, answer) and (names or words >= 3 or share >= 0.5))):
        return True
    if _is_result(answer, case, known):
        numbers = {term for term in echoed if is_number(term) and len(term) > 1}
        if values or numbers or names or _is_computed(answer, case):
            return True
    if said <= case.input_terms and not values:
        return False  # The case only wants a word of its own input repeated.
    # In prose, a row with a two-word key is usually a category, such as an audience and the style that suits it.
    enough = min(2 if statement.is_code else 3, max(term_weight(possible) / 2, 2))
    keys = [key for key in _keys_beside(statement, answer) if key <= case.input_terms | case.names]
    looked_up = any(key & (values | names) or term_weight(key & echoed) >= enough for key in keys)
    return looked_up or (conditional and words >= 4 and share >= 0.5)


def _is_dictated(text: str, answer: Answer) -> bool:
    """Whether the answer follows closely on a verb such as `reply`."""
    reach = len(answer.tokens) + 3
    return any(joined(answer.tokens) in joined(tokens(rest)[:reach]) for rest in _DICTATES.findall(text))


def _is_result(answer: Answer, case: Material, known: Known) -> bool:
    return any(is_distinctive(token) and token not in case.input_terms | known.terms for token in answer.tokens)


def _is_computed(answer: Answer, case: Material) -> bool:
    """An amount that follows from the amounts of the input has no place in a skill, with or without them."""
    amounts = {term for term in case.input_terms if is_number(term)}
    return len(amounts) >= 3 and any(is_distinctive(t) and is_number(t) and t.count(".") == 1 for t in answer.tokens)


def _keys_beside(statement: Passage, answer: Answer) -> list[set[str]]:
    """The other parts of a table row, dictionary entry or branch in which one part is just the answer."""
    text = clean(statement.text)
    literals = ["".join(found) for found in _LITERAL.findall(text)] if statement.is_code else []
    parts = [tokens(part) for part in (*literals, *_SEPARATOR.split(text.replace("\n", "|")))]
    return [terms(part) for part in parts if part != answer.tokens] if answer.tokens in parts else []


def _is_fact(statement: Passage, case: Material, answer: Answer, known: Known) -> bool:
    """A scope, address, identifier or figure is a fact. An ordinary word or a piece of markup is a rule's to name."""
    phrase = joined(answer.tokens)
    if (
        answer.one_of_many
        or phrase in known.phrase
        or any(phrase in joined(s.tokens) for s in case.sources if s.kind in ("prompt", "fixture"))
    ):
        return False
    text = clean(statement.text)
    if _is_result(answer, case, known) or (_SPECIFIC.search(answer.text) and answer.text.casefold() in text.casefold()):
        return True
    if statement.is_code or not case.is_question or not (statement.terms - terms(answer.tokens)) & case.input_terms:
        return False
    if any(map(is_number, answer.tokens)):
        return phrase in joined(tokens(_LIMIT.sub("", text)))
    stated = any(joined(tokens(rest)).startswith(phrase) for rest in _STATES.findall(text))
    return stated and not answer.text[0].islower() and not _ABOUT_FORM.search(text)
