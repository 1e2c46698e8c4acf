"""A conversation as Anthropic's turns, with each of the model's own sent back exactly as it came.

The signature of a thinking block binds the system prompt, the tools and every turn before it.
"""

import hashlib
import json
from collections.abc import Collection, Sequence

from upper.documents import Picture
from upper.models.protocol import Message
from upper.models.wire import Json

_THINKING = ("thinking", "redacted_thinking")


class Turns:
    def __init__(self, model: str, preamble: object, refused: Collection[str]) -> None:
        """`preamble` is the system prompt and the tools. `refused` holds the seals that the server would not take."""
        self.turns: list[Json] = []
        self.seals: list[str] = []
        """The signatures of the thinking blocks among the turns."""
        self._model, self._refused = model, refused
        self._so_far = hashlib.sha256(json.dumps(preamble).encode())

    def add(self, message: Message) -> None:
        role = "assistant" if message.role == "assistant" else "user"
        blocks = self._as_it_came(message) or _blocks(message)
        # The results of parallel calls must share one user turn.
        if not self.turns or self.turns[-1]["role"] != role:
            self.turns.append({"role": role, "content": []})
        self.turns[-1]["content"] += blocks
        self._so_far.update(json.dumps([role, blocks]).encode())

    def keep(self, reply: Message, blocks: Sequence[Json]) -> None:
        """Store in a reply to these turns the blocks that it came as."""
        kept = {"blocks": list(blocks), "after": self._so_far.hexdigest(), "said": _blocks(reply)}
        reply.provider_data = {self._model: kept}

    def _as_it_came(self, message: Message) -> list[Json]:
        """Empty for a message that is not this model's, or that was edited since."""
        kept = message.provider_data.get(self._model) if isinstance(message.provider_data, dict) else None
        if not isinstance(kept, dict) or kept["said"] != _blocks(message):
            return []
        blocks: list[Json] = kept["blocks"]
        seals = [block.get("signature") or block.get("data") or "" for block in blocks if block["type"] in _THINKING]
        # Thinking that was cut off has no signature, and after a compaction an earlier one no longer holds.
        holds = all(seals) and kept["after"] == self._so_far.hexdigest()
        if seals and holds and not any(seal in self._refused for seal in seals):
            self.seals += seals
            return [block for block in blocks if block.get("text") != ""]
        return [block for block in blocks if block["type"] not in _THINKING and block.get("text", "-").strip()]


def _blocks(message: Message) -> list[Json]:
    # The API refuses empty text.
    text = message.content if message.content.strip() else "(empty)"
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": text}
        return [{**result, "is_error": message.is_error}]
    calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in message.tool_calls]
    if calls and not message.content.strip():
        return calls
    return [*content_blocks(text, message.pictures), *calls]


def content_blocks(text: str, pictures: Sequence[Picture]) -> list[Json]:
    blocks: list[Json] = [{"type": "text", "text": text}]
    for picture in pictures:
        source = {"type": "base64", "media_type": picture.media_type, "data": picture.base64}
        blocks += [{"type": "text", "text": picture.caption}, {"type": "image", "source": source}]
    return blocks
