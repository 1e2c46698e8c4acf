"""The chat's actions, as tools for a model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel
from rich.text import Text

from upper.chat import changing, creating, looking, past, reviewing
from upper.chat.context import ChatContext
from upper.chat.looking import Nothing
from upper.chat.results import told
from upper.engines.tools import ReadArguments, SearchArguments
from upper.models.protocol import ModelError
from upper.models.tool_loop import Tool, ToolFailure
from upper.report.blocks import say
from upper.report.terminal import showing
from upper.report.text import one_line, plain
from upper.system.errors import UpperError


@dataclass(frozen=True)
class Action:
    run: Callable[[ChatContext, Any], str]
    shape: type[BaseModel]
    description: str

    @property
    def name(self) -> str:
        return self.run.__name__


LOOKING = [
    Action(looking.read_file, ReadArguments, "Read a file of the skill or its suite, or list a folder."),
    Action(looking.search, SearchArguments, "Find the lines of the skill and its suite that match a pattern."),
    Action(looking.lint, Nothing, "Find faults in the skill and its suite without running anything. Free."),
    Action(looking.run_evals, looking.RunEvals, "Run the evals: an engine run for each case, model and repeat."),
    Action(looking.diagnose, Nothing, "Group the latest failures by cause. Runs the evals if no result is current."),
    Action(looking.show_trial, looking.OneCase, "The transcript and checks of a case's latest trial. Free."),
    Action(past.list_sessions, past.Past, "Only if the user asks about an earlier use: list past conversations."),
    Action(reviewing.open_review, Nothing, "Open the page where the user compares outputs, votes and comments. Free."),
    Action(looking.show_diff, Nothing, "Show the user what the open repair changes. Lists the patches that wait."),
]
CHANGING = [
    Action(creating.new_skill, creating.NewSkill, "Write a new skill in a folder of its own, and turn to it."),
    Action(changing.add_evals, changing.Wish, "Write new cases, and try each with and without the skill."),
    Action(changing.fix, changing.Fix, "Run, diagnose, patch and retest on a branch until all pass or are blocked."),
    Action(changing.edit, changing.Edit, "Try an edit that the user dictates. If kept, it is committed on the branch."),
    Action(changing.approve, changing.Approve, "Ask the user to approve a patch that waits, and if so send it on."),
    Action(changing.undo, Nothing, "Take the last patch off the branch."),
    Action(changing.apply, Nothing, "Ask the user, and if they agree merge the repair into their own files."),
    Action(changing.discard, Nothing, "Ask the user, and if they agree drop the repair and its branch."),
]


def tools_for(context: ChatContext) -> list[Tool]:
    actions = LOOKING if context.read_only else [*LOOKING, *CHANGING]
    return [
        Tool(action.name, action.description, action.shape, partial(_perform, context, action)) for action in actions
    ]


def _perform(context: ChatContext, action: Action, arguments: BaseModel) -> str:
    if not context.has_skill and action.run is not creating.new_skill:
        raise ToolFailure("There is no skill here yet.")
    given = (str(value) for value in arguments.model_dump(exclude_defaults=True).values() if isinstance(value, str))
    heading = Text.assemble(
        (f"● {action.name.replace('_', ' ')} ", "bold cyan"), (one_line(next(given, ""), 70), "dim")
    )
    say(context.console, Text(), heading)
    context.progress.steps.append(action.name)
    try:
        with showing():
            return action.run(context, arguments)
    except UpperError as error:
        if isinstance(error, ModelError) and error.fault == "auth":
            raise
        say(context.console, plain(error, "red"))
        context.progress.status = "blocked"
        raise ToolFailure(told("The step failed.", str(error), root=context.location.root)) from error
