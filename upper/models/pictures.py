"""Fit the pictures of a conversation to what a provider takes."""

from collections.abc import Sequence
from dataclasses import replace

from upper.documents import Picture
from upper.models.protocol import Message, Request

# Providers limit the pictures in one request, and each is paid for again at every step.
MAX_PICTURES = 16


def pictures_in(messages: Sequence[Message]) -> list[Picture]:
    return [picture for message in messages for picture in message.pictures]


def without_pictures(request: Request) -> Request:
    """Return the request for a model that takes no pictures, which is told what it is missing."""
    messages = [_dropped(message, "this model takes no pictures") for message in request.messages]
    return replace(request, messages=tuple(messages))


def with_pictures_placed(request: Request) -> Request:
    """Return the request with only its latest pictures, all in the user's messages: few providers take a tool's."""
    placed: list[Message] = []
    waiting: list[Picture] = []
    for message in _with_latest_pictures(request.messages):
        if waiting and message.role != "tool":
            placed.append(_from_tools(waiting))
            waiting = []
        if message.role == "tool":
            waiting += message.pictures
            message = message.model_copy(update={"pictures": []})
        placed.append(message)
    if waiting:
        placed.append(_from_tools(waiting))
    return replace(request, messages=tuple(placed))


def _with_latest_pictures(messages: Sequence[Message]) -> list[Message]:
    kept = []
    count = 0
    for message in reversed(messages):
        count += len(message.pictures)
        if count > MAX_PICTURES:
            message = _dropped(message, "later pictures have taken the room")
        kept.append(message)
    return kept[::-1]


def _from_tools(pictures: list[Picture]) -> Message:
    return Message(role="user", content="The pictures that belong to those results:", pictures=pictures)


def _dropped(message: Message, why: str) -> Message:
    if not message.pictures:
        return message
    labels = "; ".join(picture.label for picture in message.pictures)
    content = f"{message.content}\n\n[Not shown, since {why}: the pictures of {labels}]"
    return message.model_copy(update={"content": content, "pictures": []})
