"""For a model too small to hold a conversation: it picks a request's kind, and code does the rest."""

from typing import Literal

from pydantic import BaseModel

from upper.chat.actions import tools_for
from upper.chat.desk import Desk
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


class _Choice(BaseModel):
    action: Literal["test", "explain", "add", "fix", "add_and_fix", "diff", "undo", "apply", "discard", "other"]


def follow_menu(desk: Desk, model: Model, request: str) -> str:
    """The steps show their own outcome, so the reply only names them."""
    prompt = render("chat/menu", request=clip(request, 1000))
    action = ask(model, render("chat/menu_system"), prompt, _Choice, max_tokens=30, temperature=0).action
    tools, steps = {tool.name: tool for tool in tools_for(desk)}, _STEPS.get(action, [action])
    if not set(steps) <= set(tools):
        return render("chat/menu_offer", model=model.name, read_only=desk.read_only)
    for step in steps:
        try:
            tools[step].run(tools[step].shape())
        except ToolFailure as failure:
            return "That was not done." if desk.consent.declined else str(failure).split("\n")[0]
    return f"Ran: {', '.join(steps).replace('_', ' ')}."
