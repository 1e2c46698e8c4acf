"""A recording of model calls as a Markdown page."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from upper.models.protocol import Message
from upper.models.recorded_calls import read_recording
from upper.system.text import CONTROL_CODES, plural


def render_recording(path: Path) -> str:
    """All that models and users wrote is fenced, so it stays text."""
    calls = [line.stored for line in read_recording(path)]
    models = ", ".join(_code(name) for name in dict.fromkeys(call.model for call in calls)) or "no model"
    parts = [f"# Recording {_code(path.stem)}", f"{plural(len(calls), 'call')} to {models}."]
    first_use: dict[str, int] = {}
    for number, call in enumerate(calls, 1):
        parts.append(f"## Call {number}: {_code(call.model)}")
        if call.continues:
            parts.append(f"Continues call {call.continues}.")
        elif call.tools:
            parts.append(f"Tools: {', '.join(map(_code, call.tools))}.")
        if call.system and first_use.setdefault(call.system, number) < number:
            parts.append(f"The system prompt is that of call {first_use[call.system]}.")
        elif call.system:
            parts += ["<details><summary>System prompt</summary>", _fenced(call.system), "</details>"]
        parts += [part for message in call.conversation for part in _shown(message)]
        if call.error:
            parts += ["**The call failed**", _fenced(call.error)]
    return "\n\n".join(parts) + "\n"


def _shown(message: Message) -> Iterator[str]:
    if message.content or not message.tool_calls:
        speakers = {"user": "User", "assistant": "Model", "tool": "Tool error" if message.is_error else "Tool result"}
        yield f"**{speakers[message.role]}**"
        yield _fenced(message.content)
    for call in message.tool_calls:
        yield f"**Model calls** {_code(call.name)}"
        yield _fenced(call.malformed or json.dumps(call.arguments, ensure_ascii=False, indent=2))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{CONTROL_CODES.sub('', text).rstrip()}\n{fence}"


def _code(text: str) -> str:
    return "`" + " ".join(CONTROL_CODES.sub("", text).replace("`", "'").split()) + "`"
