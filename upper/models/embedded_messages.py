"""What upper and the embedded model's process say to each other, as lines of JSON."""

from typing import Any

from pydantic import BaseModel

from upper.models.protocol import Fault


class Prompt(BaseModel):
    number: int = 0
    messages: list[dict[str, str]]
    reply_schema: dict[str, Any] | None
    max_tokens: int
    temperature: float


class Report(BaseModel):
    number: int = 0
    """The prompt that it answers; 0 while the model loads."""
    text: str = ""
    """A piece of the reply, the name of a step of loading, or with `fault` what went wrong."""
    done: bool = False
    fault: Fault | None = None
    bytes_done: int = 0
    bytes_total: int | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cut_off: bool = False
