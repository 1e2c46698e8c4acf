"""Answer calls from a recording, though prompts were reworded and trials come in another order."""

import re
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from upper.models.local_paths import LocalPaths, map_text
from upper.models.protocol import Message, ModelError, OnText, Reply, Request
from upper.models.recorded_calls import RecordedCall, read_recording, text_of
from upper.system.stop import check_stop

_MIN_ROLE_OVERLAP = 0.5
_MIN_PLAIN_SIMILARITY = 0.05
# The tags of quoted text, paths and commit ids differ from run to run.
_NOISE = re.compile(r"-[0-9a-f]{6}>|/UPPER_\S+|\b[0-9a-f]{7,64}\b")


@dataclass(frozen=True)
class _Likeness:
    role: frozenset[str]
    """The tools and the reply's keys, which tell a fixer from a judge or an agent under test."""
    history: tuple[str, ...]
    """The model's earlier replies, which came from the recording too."""
    phrases: frozenset[str]

    @classmethod
    def of(cls, call: RecordedCall) -> "_Likeness":
        words = re.findall(r"[a-z0-9_]+|\S", _NOISE.sub("", call.request_text).lower())
        return cls(
            frozenset([*(f"tool {name}" for name in call.tools), *(f"key {name}" for name in call.reply_keys)]),
            tuple(_NOISE.sub("", text_of(message)) for message in call.messages if message.role == "assistant"),
            frozenset([*words, *map(" ".join, pairwise(words))]),
        )


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one or other else 1.0


class Replay:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.calls = [line.whole for line in read_recording(path)]
        self._likenesses = [_Likeness.of(call) for call in self.calls]
        self._uses: Counter[int] = Counter()
        self._lock = threading.Lock()

    def answer(self, model: str, request: Request) -> Reply:
        check_stop()
        paths = LocalPaths()
        live = RecordedCall.asking(model, request).scrubbed(paths)
        call = self._nearest(live)
        restore = paths.restorer(call.request_text, live.request_text)
        if call.reply is None:
            raise ModelError(restore(call.error or "the recorded call failed"), call.fault or "unavailable")
        return Reply(Message.model_validate(map_text(call.reply.model_dump(), restore)), call.usage, call.stop)

    def _nearest(self, live: RecordedCall) -> RecordedCall:
        """Calls that were asked alike take turns, so a flaky case stays flaky."""
        wanted = _Likeness.of(live)
        scores = {}
        for index, known in enumerate(self._likenesses):
            role = _overlap(wanted.role, known.role)
            if role >= _MIN_ROLE_OVERLAP and len(wanted.history) == len(known.history):
                similarity = _overlap(wanted.phrases, known.phrases)
                if wanted.role or similarity >= _MIN_PLAIN_SIMILARITY:
                    scores[index] = (role, wanted.history == known.history, similarity)
        if not scores:
            kind = ", ".join([*live.tools, *live.reply_keys]) or "plain text"
            step = len(wanted.history) + 1
            raise ModelError(f"{self._path} has no call like this one ({kind}; step {step}); record it again")
        with self._lock:
            best = max(scores, key=lambda index: (scores[index], -self._uses[index], -index))
            self._uses[best] += 1
        return self.calls[best]


@dataclass(frozen=True)
class ReplayedModel:
    name: str
    replay: Replay

    @property
    def small(self) -> bool:
        named: Sequence[RecordedCall] = [call for call in self.replay.calls if call.model == self.name]
        return any(call.small for call in named) if named else all(call.small for call in self.replay.calls)

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        reply = self.replay.answer(self.name, request)
        if on_text and reply.message.content:
            on_text(reply.message.content)
        return reply
