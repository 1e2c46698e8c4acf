"""A conversation as it is stored in the skill's state folder."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from upper.models.protocol import Message
from upper.results.state import read_stored
from upper.results.store import FORMAT_VERSION
from upper.skill.credentials import credentials_in
from upper.system.errors import UpperError
from upper.system.files import write_json
from upper.system.secrets import known_secrets, redact_data

_FOLDER = "chats"
_HISTORY_CHATS = 10


class Conversation(BaseModel):
    format_version: int = FORMAT_VERSION
    requests: list[str] = []
    """All that the user has said, which compaction leaves whole."""
    summary: str = ""
    """Stands for the messages that compaction took out."""
    messages: list[Message] = []

    @classmethod
    def read(cls, path: Path) -> "Conversation":
        try:
            return cls.model_validate(read_stored(path))
        except ValidationError as error:
            raise UpperError("this conversation is damaged; delete it, or leave out --resume", path) from error

    def save(self, path: Path) -> None:
        # A provider's own data fits only the model that made it, and masking would break its signature.
        stored = self.model_dump(mode="json", exclude={"messages": {"__all__": {"provider_data"}}})
        texts = [self.summary, *self.requests, *(message.content for message in self.messages)]
        texts += [str(call.arguments) for message in self.messages for call in message.tool_calls]
        write_json(path, redact_data(stored, secrets_in("\n".join(texts))))


def secrets_in(text: str) -> list[str]:
    """The known secrets, and whatever in the text has the shape of one. Longest first."""
    return sorted({*known_secrets(), *(found.value for found in credentials_in(text))}, key=len, reverse=True)


def stored_chats(state: Path) -> list[Path]:
    """Oldest first."""
    return sorted((path for path in (state / _FOLDER).glob("*.json") if path.stem.isdecimal()), key=_number)


def claim_chat_file(state: Path) -> Path:
    """A file that no other chat on this skill has."""
    (state / _FOLDER).mkdir(exist_ok=True)
    number = max(map(_number, stored_chats(state)), default=0)
    while True:
        number += 1
        try:
            with (path := state / _FOLDER / f"{number}.json").open("x", encoding="utf-8") as file:
                file.write(Conversation().model_dump_json())
        except FileExistsError:
            continue
        return path


def earlier_requests(state: Path) -> list[str]:
    """For the line editor's history."""
    requests = []
    for path in stored_chats(state)[-_HISTORY_CHATS:]:
        try:
            requests += Conversation.read(path).requests
        except UpperError:
            continue
    return requests


def _number(path: Path) -> int:
    return int(path.stem)
