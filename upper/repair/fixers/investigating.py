"""The fixer for capable models: it reads, searches, runs and edits before it answers."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from upper.models.protocol import Message, Model
from upper.models.tool_loop import Tool, ToolFailure, run_tools
from upper.repair.fixers.protocol import Brief, NoPatch, Objection, Proposal
from upper.repair.fixers.tools import FixerTools
from upper.repair.git.links import resolve
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import Snapshot
from upper.skill.verification import is_verification_skill
from upper.system.prompts import render

_STEPS = 30
_STEPS_TO_CONCLUDE = 2
_BROKEN_STEPS = 3
_INLINE_CHARACTERS = 16_000


class Propose(BaseModel):
    cause: Literal["instructions", "script", "trigger", "packaging", "eval"]
    summary: str = Field(description="A commit subject: imperative, under 70 characters")
    evidence: str = Field(description="What was wrong and how you know, quoting the skill or the transcript")


class ReportBlocker(BaseModel):
    cause: Literal["environment", "app", "flaky", "eval", "unknown"]
    cases: list[str] = Field(description="The ids of the cases that it explains")
    evidence: str = Field(description="What is wrong and how you know, with quotations")
    next_step: str = Field(description="What the user should do, with the command if there is one")


class Nothing(BaseModel):
    pass


class InvestigatingFixer:
    tries_per_cause = 3
    one_cause_at_a_time = False

    def __init__(self, model: Model) -> None:
        self._model = model

    def repair(self, brief: Brief) -> Proposal | NoPatch:
        if brief.task:
            return self._investigate("fixer/task", brief)
        return self._investigate("fixer/repair", brief)

    def shrink(self, brief: Brief) -> Proposal | NoPatch:
        return self._investigate("fixer/shrink", brief)

    def _investigate(self, task: str, brief: Brief) -> Proposal | NoPatch:
        def suite_format(_: Nothing) -> str:
            return render("fixer/suite_format", format=brief.subject.suite.format)

        extra = Tool("suite_format", "Read how cases are written. Call it before you edit one.", Nothing, suite_format)
        system = render("fixer/system", verification=is_verification_skill(brief.subject.skill))
        own = brief.files.select(lambda path: not brief.subject.suite.owns(path))
        inline = inline_files(own, brief.hint.files if brief.hint else ())
        briefing = render(task, brief=brief, inline=inline)
        return investigate(self._model, system, briefing, FixerTools(brief), [extra, *brief.tools], brief.objection)


def investigate(
    model: Model,
    system: str,
    task: str,
    workbench: FixerTools,
    extra_tools: Sequence[Tool] = (),
    objection: Objection | None = None,
) -> Proposal | NoPatch:
    """Let the model work until it proposes a patch or gives up. A patch with an `objection` goes back to it."""
    start = workbench.files
    answers: list[Proposal | NoPatch] = []

    def propose(call: Propose) -> str:
        if workbench.files == start:
            raise ToolFailure("No file has changed yet. Make the edits first, or call report_blocker.")
        reason = objection(workbench.files) if objection else None
        if reason:
            raise ToolFailure(reason)
        answers.append(Proposal(workbench.files, call.cause, call.summary, call.evidence))
        return "Submitted."

    def report_blocker(call: ReportBlocker) -> str:
        answers.append(NoPatch(call.cause, call.evidence, call.next_step, call.cases))
        return "Reported."

    tools = [
        *workbench.tools(),
        *extra_tools,
        Tool("propose_patch", "Submit your edits as one patch. This ends your work.", Propose, propose, final=True),
        Tool("report_blocker", "Say why no patch can help. This ends your work.", ReportBlocker, report_blocker, True),
    ]
    messages = [Message(role="user", content=task, pictures=workbench.first_pictures())]
    run_tools(model, system, messages, tools, max_steps=_STEPS, max_broken_steps=_BROKEN_STEPS)
    if not answers:
        messages.append(Message(role="user", content=render("fixer/conclude")))
        run_tools(model, system, messages, tools, max_steps=_STEPS_TO_CONCLUDE)
    return answers[0] if answers else NoPatch("unknown", "the fixer stopped without a patch or a finding")


def inline_files(files: Snapshot, suspects: Sequence[str] = ()) -> dict[str, str]:
    """SKILL.md, then as much else as is cheaper to send than to fetch: suspects first, small before large."""
    texts = {path: text for path, file in files.items() if (text := file.text) is not None}
    chosen, room = {SKILL_FILE: texts.pop(resolve(files, SKILL_FILE) or SKILL_FILE, "")}, _INLINE_CHARACTERS
    used = [path for path in texts if path in suspects or path.rsplit("/", 1)[-1] in chosen[SKILL_FILE]]
    for path in sorted(used, key=lambda path: (path not in suspects, len(texts[path]))):
        if (room := room - len(texts[path])) >= 0:
            chosen[path] = texts[path]
    return chosen
