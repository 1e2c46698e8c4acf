"""The chat's look at the past conversations of the user's agents."""

from pydantic import BaseModel, Field

from upper.chat.context import ChatContext
from upper.chat.results import told
from upper.report.sessions import MOST_SHOWN, print_sessions
from upper.system.text import plural


class Past(BaseModel):
    since: str | None = Field(None, description="A date, an age such as 3d, today or yesterday.")
    agent: str | None = Field(None, description="claude-code, codex, qwen-code or opencode. Default: all.")
    without_skill: bool = Field(False, description="Also list conversations in which the skill did not load.")


def list_sessions(context: ChatContext, arguments: Past) -> str:
    """Show the list to the user. It goes to the model only once they have seen it and agreed."""
    from upper.sessions import listing
    from upper.sessions.anonymise import Anonymiser

    root = context.location.root
    found = listing.list_sessions(root, agent=arguments.agent, since=arguments.since, every=arguments.without_skill)
    print_sessions(context.console, found, str(root))
    if not found.sessions:
        return told("No stored conversation matches.", found.problems)
    context.require("Send this list to the model, with personal details replaced?", "`upper fix --session ID`")
    shown = found.sessions[:MOST_SHOWN]
    texts = [session.request for session in shown]
    for session in shown:
        texts += [signal.quote for signal in session.signals]
    anonymiser = Anonymiser(texts)
    for session in shown:
        session.request = anonymiser.text(session.request)
        for signal in session.signals:
            signal.quote = anonymiser.text(signal.quote)
    return told(f"{plural(len(found.sessions), 'conversation')}, the latest first.", shown, root=root)
