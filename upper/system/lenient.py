"""The base of shapes that other programs write."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


def without_nulls(value: Any) -> Any:
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value


class Lenient(BaseModel):
    """A null counts as absent, and a number may stand for text."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, value: Any) -> Any:
        return without_nulls(value)
