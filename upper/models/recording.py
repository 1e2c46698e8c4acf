"""Record every model call of a run, replay such a recording, or show it as Markdown."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from upper.models.local_paths import LocalPaths
from upper.models.protocol import Message, Model, ModelError, Reply, Request
from upper.models.recorded_calls import HEADER, RecordedCall, read_recording
from upper.models.replay import Replay, ReplayedModel
from upper.system.errors import UpperError
from upper.system.text import CONTROL_CODES, plural

# For the whole process, not one context: calls come from any thread.
_recorders: list["_Recorder"] = []
_replays: list[Replay] = []


@contextmanager
def recording(path: Path) -> Iterator[None]:
    """Each call is written as it ends, so an interrupted run keeps what it has. An earlier recording is replaced."""
    recorder = _Recorder(path.absolute())
    _recorders.append(recorder)
    try:
        yield
    finally:
        _recorders.remove(recorder)


@contextmanager
def replaying(path: Path) -> Iterator[None]:
    """Models opened inside answer from the recording, and need no key."""
    replay = Replay(path)
    _replays.append(replay)
    try:
        yield
    finally:
        _replays.remove(replay)


def replayed(name: str) -> Model | None:
    return ReplayedModel(name, _replays[-1]) if _replays else None


def recorded(model: Model, request: Request, complete: Callable[[], Reply]) -> Reply:
    if not _recorders:
        return complete()
    recorder, call = _recorders[-1], RecordedCall.asking(model.name, request)
    call.small = model.small
    try:
        reply = complete()
    except ModelError as error:
        recorder.add(call.model_copy(update={"error": error.message, "fault": error.fault}))
        raise
    recorder.add(call.model_copy(update={"reply": reply.message, "stop": reply.stop, "usage": reply.usage}))
    return reply


class _Recorder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._calls: list[RecordedCall] = []
        self._lock = threading.Lock()
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                if str(HEADER["format"]).encode() not in file.read(100):
                    raise UpperError("this file is not a recording, so it is not overwritten; name another", path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(HEADER) + "\n", encoding="utf-8")

    def add(self, call: RecordedCall) -> None:
        call = call.scrubbed(LocalPaths())
        with self._lock, self._path.open("a", encoding="utf-8") as file:
            file.write(self._shortened(call).model_dump_json(exclude_defaults=True) + "\n")
            self._calls.append(call)

    def _shortened(self, call: RecordedCall) -> RecordedCall:
        for number in range(len(self._calls), 0, -1):
            earlier = self._calls[number - 1]
            known = earlier.conversation
            if earlier.reply and earlier.system == call.system and call.messages[: len(known)] == known:
                new = call.messages[len(known) :]
                return call.model_copy(update={"continues": number, "system": "", "messages": new})
        return call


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
