"""The chat's action that starts a new skill."""

from pathlib import Path

from pydantic import BaseModel, Field

from upper.author.new_skill import Kind
from upper.author.new_skill import new_skill as write_skill
from upper.chat.context import ChatContext
from upper.chat.results import told
from upper.models.tool_loop import ToolFailure
from upper.report.blocks import say
from upper.report.text import plain
from upper.skill.find import SkillLocation


class NewSkill(BaseModel):
    name: str = Field(description="Lower-case letters, digits and hyphens.")
    request: str = Field(
        description="All that the user has said about the job: when the skill applies, its input, what good output "
        "looks like, and every rule or fact. The writer sees nothing else."
    )
    kind: Kind = Field("ordinary", description="A verification skill checks a running application.")


def new_skill(context: ChatContext, arguments: NewSkill) -> str:
    """Write the skill beside the current one, or in the current folder, and turn the chat to it."""
    if Path(arguments.name).name != arguments.name:
        raise ToolFailure("Give a name, not a path.")
    parent = context.location.root
    if context.has_skill:
        parent = parent.parent
    folder = parent / arguments.name
    context.require_change_wanted(f"write a new skill in {folder}")
    fixer, budget = context.options.fixer, context.allowance.budget
    made = context.spend(lambda: write_skill(folder, arguments.kind, arguments.request, fixer=fixer, budget=budget))
    context.location = SkillLocation(folder.resolve())
    context.has_skill = True
    say(context.console, plain(f"Wrote {folder}: {', '.join(made.files)}"))
    headline = "The skill is written, with one example case. Your tools now work on it."
    if made.written_by is None:
        headline += " It is only a starter, since the writer gave nothing usable; tell the user."
    return told(headline, made.files)
