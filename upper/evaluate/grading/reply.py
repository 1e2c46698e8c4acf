"""What a model judge answers."""

from functools import cache
from typing import Any

from pydantic import BaseModel, Field, field_validator, model_validator


class Grade(BaseModel):
    criterion_id: str
    evidence: str
    passed: bool
    needs: str = Field("", description="Empty, unless the request lists what you were not shown.")

    @model_validator(mode="before")
    @classmethod
    def _from_skill_ups_shape(cls, value: Any) -> Any:
        """Judge skills written for skill-up ask for lists of evidence and of failures."""
        if not isinstance(value, dict):
            return value
        if value.get("passed") is True and value.get("failures"):
            raise ValueError("a criterion that passed cannot have failures")
        parts = [value.get("failures") or [], value.get("evidence") or []]
        lines = [str(line) for part in parts for line in (part if isinstance(part, list) else [part])]
        name = str(value.get("criterion_id", "")).strip()
        if name.isdigit():
            name = f"criterion-{name}"
        return {**value, "criterion_id": name, "evidence": " ".join(lines), "needs": str(value.get("needs") or "")}


class Grades(BaseModel):
    results: list[Grade]


@cache
def grades_shape(count: int) -> type[Grades]:
    """Grades that hold each of `count` criteria once, and give them in order."""
    ids = [f"criterion-{number}" for number in range(1, count + 1)]

    class AllGrades(Grades):
        @field_validator("results")
        @classmethod
        def _each_once(cls, results: list[Grade]) -> list[Grade]:
            if sorted(grade.criterion_id for grade in results) != sorted(ids):
                raise ValueError(f"give exactly one result for each of {', '.join(ids)}")
            return sorted(results, key=lambda grade: ids.index(grade.criterion_id))

    return AllGrades
