"""Find the conversations in the agents' stores, or in a file that the user names."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.json import Decoder

from upper.sessions.events import Conversation
from upper.sessions.stores import claude_code, codex, opencode, qwen_code
from upper.sessions.stores.jsonl import records
from upper.system.agents import AGENTS, agent_named
from upper.system.errors import UpperError

_IN_FILES = {
    "claude_code": claude_code.conversations,
    "codex": codex.conversations,
    "qwen_code": qwen_code.conversations,
}
_RECORDS_TO_TELL_BY = 200


@dataclass
class Stores:
    conversations: list[Conversation] = field(default_factory=list)
    """The one that changed last comes first."""
    problems: list[str] = field(default_factory=list)


@contextmanager
def open_stores(agent_name: str | None = None) -> Iterator[Stores]:
    """The stores of all agents, or of one. A store that cannot be read does not hide the others."""
    agents = list(AGENTS.values())
    if agent_name is not None:
        agents = [agent_named(agent_name)]
        if agents[0].conversations is None:
            raise UpperError(f"--agent: upper cannot read the conversations of {agents[0].title}")
    stores = Stores()
    with ExitStack() as stack:
        for agent in agents:
            if agent.conversations is None:
                continue
            try:
                if agent.name in _IN_FILES:
                    stores.conversations += _IN_FILES[agent.name](agent.conversations.path)
                else:
                    stores.conversations += stack.enter_context(opencode.conversations(agent.conversations.path))
            except (UpperError, OSError) as error:
                stores.problems.append(str(error))
        stores.conversations.sort(key=lambda conversation: conversation.changed, reverse=True)
        yield stores


def conversation_in(path: Path) -> Conversation:
    """The conversation in one file. Its records show which agent wrote it."""
    for record in islice(records(path, Decoder(dict[str, Any])), _RECORDS_TO_TELL_BY):
        message = record.get("message")
        if "payload" in record:
            return codex.conversation_in(path)
        if isinstance(message, dict) and "parts" in message:
            return qwen_code.conversation_in(path)
        if isinstance(message, dict) and "content" in message:
            return claude_code.conversation_in(path)
    exported = opencode.exported_in(path)
    if exported is None:
        raise UpperError(
            "this is no conversation: name a .jsonl file of Claude Code, Codex or Qwen Code, "
            "or what `opencode export` printed",
            path,
        )
    return exported
