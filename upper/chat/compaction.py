"""Keep a long conversation within what the model can read."""

from collections.abc import Sequence

from upper.chat.conversation import Conversation
from upper.models.protocol import Message, Model, ModelError, Request
from upper.system.events import Notice, emit
from upper.system.prompts import render
from upper.system.text import clip

ROOM = 240_000
"""Characters. A model that takes fewer says so, and the chat halves this."""


def size(messages: Sequence[Message]) -> int:
    return sum(len(message.content) + sum(len(str(c.arguments)) for c in message.tool_calls) for message in messages)


def compact(conversation: Conversation, model: Model, room: int) -> None:
    """Whole earlier requests become a summary. If the present one is too long alone, its results are cut."""
    messages = conversation.messages
    starts = [at for at, message in enumerate(messages) if message.role == "user"]
    cut = next((at for at in starts if size(messages[at:]) <= room // 4), starts[-1])
    if cut:
        conversation.summary = _summarise(model, conversation.summary, messages[:cut], room)
        del messages[:cut]
    if size(messages) > room // 2:
        results = [at for at, message in enumerate(messages) if message.role == "tool"]
        for at in results:
            share = room // 4 if at == results[-1] else room // 4 // len(results)
            messages[at] = messages[at].model_copy(update={"content": clip(messages[at].content, share)})


def _summarise(model: Model, earlier: str, messages: Sequence[Message], room: int) -> str:
    share = max(room // 2 // len(messages), 200)
    lines = [
        f"{message.role}: {clip(message.content, share)} {' '.join(call.name for call in message.tool_calls)}".strip()
        for message in messages
    ]
    text = clip("\n\n".join([earlier, *lines]).strip(), room // 2)
    prompt = Message(role="user", content=render("chat/summarise", conversation=text))
    emit(Notice("Summarising the conversation so far."))
    try:
        summary = model.complete(Request(render("chat/summarise_system"), [prompt])).message.content
    except ModelError as error:
        if error.fault not in ("too_long", "refused", "bad_reply"):
            raise
        summary = ""
    return clip(summary.strip() or text, room // 8)
