"""Record every model call of a run, or answer calls from such a recording."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from upper.models.local_paths import LocalPaths
from upper.models.protocol import Model, ModelError, Reply, Request
from upper.models.recorded_calls import HEADER, RecordedCall
from upper.models.replay import Replay, ReplayedModel
from upper.system.errors import UpperError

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
