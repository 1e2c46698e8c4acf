"""Have a model that did not write them read the reproductions. It can only hold one back, never let one through."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from upper.findings.complaint import Complaint
from upper.findings.tools import Candidate
from upper.models.protocol import Model
from upper.models.structured import ask
from upper.skill.model import Skill
from upper.system.prompts import render


class Reading(BaseModel):
    number: int
    reason: str
    verdict: Literal["sound", "broken_test", "other_fault", "debatable"]


class Readings(BaseModel):
    readings: list[Reading]


def read_again(
    model: Model, skill: Skill, candidates: Sequence[Candidate], complaint: Complaint | None = None
) -> list[Reading]:
    """Return a reading for each candidate, in their order. One that the model passed over counts as debatable."""
    prompt = render("findings/second_reader", skill=skill, candidates=candidates, complaint=complaint)
    answer = ask(model, render("findings/second_reader_system"), prompt, Readings)
    by_number = {reading.number: reading for reading in answer.readings}
    readings = []
    for number in range(1, len(candidates) + 1):
        unread = Reading(number=number, reason="The second reader gave no verdict on it.", verdict="debatable")
        readings.append(by_number.get(number, unread))
    return readings
