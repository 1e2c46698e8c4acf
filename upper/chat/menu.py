"""For a model too small to hold a conversation: it picks a request's kind, and code does the rest."""

import re
from typing import Literal

from pydantic import BaseModel

from upper.chat.actions import tools_for
from upper.chat.consent import asks_for_a_change
from upper.chat.context import ChatContext
from upper.models.protocol import Model
from upper.models.structured import ask
from upper.models.tool_loop import ToolFailure
from upper.system.prompts import render
from upper.system.text import clip

_STEPS = {
    "test": ["run_evals"],
    "explain": ["diagnose"],
    "add": ["add_evals"],
    "add_and_fix": ["add_evals", "fix"],
    "diff": ["show_diff"],
}
# The embedded model takes "evaluate my skill" for a request to fix it, so plain words come first.
_PLAIN_WORDS = {
    "explain": r"\b(?:why|explain|diagnose)\b|为什么|诊断",
    "diff": r"\bdiff\b",
    "test": r"\b(?:evaluate|run|test|check)\b|评测|测试|运行",
}


class _Choice(BaseModel):
    action: Literal["test", "explain", "add", "fix", "add_and_fix", "diff", "undo", "apply", "discard", "other"]


def follow_menu(context: ChatContext, model: Model, request: str) -> str:
    """The steps show their own outcome, so the reply only names them."""
    action = _choose(model, request)
    tools, steps = {tool.name: tool for tool in tools_for(context)}, _STEPS.get(action, [action])
    if not set(steps) <= set(tools):
        return render("chat/menu_offer", model=model.name, read_only=context.read_only)
    for step in steps:
        try:
            tools[step].run(tools[step].shape())
        except ToolFailure as failure:
            return "That was not done." if context.consent.declined else str(failure).split("\n")[0]
    return f"Ran: {', '.join(steps).replace('_', ' ')}."


def _choose(model: Model, request: str) -> str:
    named = [action for action, words in _PLAIN_WORDS.items() if re.search(words, request, re.IGNORECASE)]
    if named and not asks_for_a_change(model, [request]):
        return named[0]
    prompt = render("chat/menu", request=clip(request, 1000))
    return ask(model, render("chat/menu_system"), prompt, _Choice, max_tokens=30, temperature=0).action
