"""Take credentials out of what an engine gave back."""

import os
from collections.abc import Iterable
from dataclasses import replace

from upper.engines.protocol import Answer
from upper.suite.transcript import Entry
from upper.system.secrets import MASK, known_secrets, redact, redact_data

_MIN_LENGTH = 8


def masked(answer: Answer, also: Iterable[str] = ()) -> Answer:
    secrets = sorted({*known_secrets(), *(value for value in also if len(value) >= _MIN_LENGTH)}, key=len, reverse=True)
    if not secrets:
        return answer
    return replace(
        answer,
        final_message=redact(answer.final_message, secrets),
        transcript=[_masked_entry(entry, secrets) for entry in answer.transcript],
        error=redact(answer.error, secrets),
        stderr=redact(answer.stderr, secrets),
        files={name: _masked_bytes(data, secrets) for name, data in answer.files.items()},
        workspace_diff=answer.workspace_diff and redact(answer.workspace_diff, secrets),
    )


def _masked_entry(entry: Entry, secrets: list[str]) -> Entry:
    call, result = entry.tool_call, entry.tool_result
    return entry.model_copy(
        update={
            "content": entry.content and redact(entry.content, secrets),
            "tool_call": call and call.model_copy(update={"arguments": redact_data(call.arguments, secrets)}),
            "tool_result": result and result.model_copy(update={"content": redact(result.content, secrets)}),
        }
    )


def _masked_bytes(data: bytes, secrets: list[str]) -> bytes:
    for secret in secrets:
        data = data.replace(os.fsencode(secret), MASK.encode())
    return data
