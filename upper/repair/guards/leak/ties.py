"""Added text that ties one case's input to its answer, or states a fact that only the case gives."""

from collections.abc import Iterator

from upper.repair.guards.change import Refusal
from upper.repair.guards.leak.added import Known, Passage
from upper.repair.guards.leak.facts import is_fact
from upper.repair.guards.leak.lookup import Mention
from upper.repair.guards.leak.material import Answer, Material
from upper.repair.guards.leak.words import joined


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
    mentions = [Mention(statement, case, answer, known) for answer in answers]
    if any(mention.is_tie() for mention in mentions):
        detail = (
            f"{statement} ties the input of case {case.case} to its answer, which helps no other input. "
            "Describe the method that leads to the answer, without that case's names and values."
        )
        return Refusal("leak", detail, [case.case])
    if any(map(is_fact, mentions)):
        detail = (
            f"{statement} states a fact that case {case.case} expects and the skill did not hold. Only the user can "
            "say that it is true. If the skill can work it out or look it up, say how instead."
        )
        return Refusal("leak", detail, [case.case], needs_approval=True)
    return None
