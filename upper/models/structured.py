"""Ask a model for a value of a given shape."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from upper.documents import Picture
from upper.models.protocol import Message, Model, ModelError, Request
from upper.system.prompts import render
from upper.system.text import clip

T = TypeVar("T", bound=BaseModel)
CORRECTIONS = 2
_MAX_STARTS = 2000
_FENCED = re.compile(r"```[\w-]*[ \t]*\n(.*?)\n\s*```", re.DOTALL)
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_OPENING = re.compile(r'\{\s*["}]|\[')
_DECODER = json.JSONDecoder(strict=False)


def ask(
    model: Model,
    system: str,
    prompt: str,
    shape: type[T],
    *,
    max_tokens: int | None = None,
    temperature: float | None = None,
    timeout: float | None = None,
    pictures: Sequence[Picture] = (),
    schema_explained: bool = False,
    earlier: Sequence[Message] = (),
) -> T:
    """A reply that does not fit is sent back with the reason. `timeout` is for each call."""
    messages = [*earlier, Message(role="user", content=prompt, pictures=list(pictures))]
    schema, problem = shape.model_json_schema(), ""
    for _ in range(CORRECTIONS + 1):
        request = Request(system, tuple(messages), (), schema, max_tokens, temperature, timeout, schema_explained)
        reply = model.complete(request)
        text = reply.message.content
        if reply.stop == "refusal":
            raise reply.refusal_by(model.name)
        try:
            return read_as(text, shape, cut_off=reply.stop == "length")
        except ValueError as error:
            problem = str(error)
        correction = render("models/correction", problem=problem, cut_off=reply.stop == "length")
        messages += [Message(role="assistant", content=clip(text, 8000)), Message(role="user", content=correction)]
    raise ModelError(f"{model.name} gave no usable reply in {CORRECTIONS + 1} tries: {problem}", "bad_reply")


def read_as(text: str, shape: type[T], *, cut_off: bool = False) -> T:
    """The likeliest JSON value in `text` that fits. Raises ValueError with what is wrong."""
    if cut_off:
        # The answer may have been still to come, so a value among other text is only a draft.
        with suppress(ValueError, RecursionError):
            whole = _THINKING.sub("", text).strip()
            return shape.model_validate(_DECODER.decode(fenced[1] if (fenced := _FENCED.fullmatch(whole)) else whole))
        raise ValueError("it was cut off at the length limit")
    problems = []
    for value in _values(text):
        try:
            return shape.model_validate(value)
        except ValidationError as error:
            problems.append(describe(error))
    raise ValueError(problems[0] if problems else "it holds no valid JSON")


def describe(error: ValidationError) -> str:
    faults = [f"{'.'.join(map(str, fault['loc'])) or 'the value'}: {fault['msg']}" for fault in error.errors()]
    return "; ".join(faults[:8])


def _values(text: str) -> Iterator[Any]:
    """Likeliest first. The last fence wins, as a model may quote its input or a draft before it answers."""
    text = _THINKING.sub("", text)
    for candidate in [text, *reversed(_FENCED.findall(text))]:
        with suppress(ValueError, RecursionError):
            yield _DECODER.decode(candidate.strip())
    found, position = [], 0
    for _ in range(_MAX_STARTS):
        if not (opening := _OPENING.search(text, position)):
            break
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
            found.append((position - opening.start(), value))
        except json.JSONDecodeError as error:
            # What lies inside a broken value is not the answer.
            position = max(error.pos, opening.start() + 1)
        except RecursionError:
            break
    found.sort(key=lambda entry: entry[0])
    yield from (value for _, value in reversed(found))
