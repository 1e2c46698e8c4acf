"""The chat's actions that change the skill's suite or its repair. Each first makes sure that the user wants it."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from upper.author.add_evals import add_evals as write_cases
from upper.chat.context import ChatContext
from upper.chat.looking import Nothing
from upper.chat.results import told
from upper.chat.searching import SKIPPED_AUDIT, Sources, agreed_search, reproduce_only
from upper.engines.tools import EditArguments, WriteArguments, edit_tool, write_tool
from upper.models.tool_loop import ToolFailure
from upper.repair import lifecycle, manual
from upper.repair.commands import command
from upper.repair.dry_run import dry_run
from upper.repair.fix import fix_skills
from upper.repair.git.branch import Repair
from upper.repair.git.opening import find_repair
from upper.repair.settings import FixSettings
from upper.report.blocks import say
from upper.report.summary import print_dry_run, print_fix
from upper.report.text import diff_text, plain
from upper.system.files import inside, remove_tree
from upper.system.stop import Stopped
from upper.system.text import plural


class Wish(Sources):
    wish: str | None = Field(
        None,
        description="What the user wants tested, or a bad answer that they pasted, in their own words and language. "
        "Leave it out to cover the skill's rules and when it should load.",
    )


class Fix(Sources):
    shrink: bool = Field(False, description="Also cut SKILL.md down where no case is harmed. Only if the user asks.")
    target: float | None = Field(
        None, gt=0, le=1, description="The pass rate for each check. Only if the user gives one."
    )
    dry_run: bool = Field(False, description="Only say the likely runs, cost and time. Free.")
    improve: bool = Field(False, description="Also make outputs better where no case fails. A blind judge decides.")
    wish: str | None = Field(None, description="With improve: what should get better, in the user's own words.")
    accept: Literal["strict", "net"] = Field(
        "strict", description="net lets a patch break a few cases when the whole suite gains. Only if the user agrees."
    )


class Replacement(BaseModel):
    path: str = Field(description="From the skill's folder.")
    old: str = Field(description="Text that stands in the file exactly once. Empty to make a new file.")
    new: str


class Edit(BaseModel):
    summary: str = Field(description="The commit's subject.")
    edits: list[Replacement] = Field(min_length=1)


class Approve(BaseModel):
    patch: int | None = Field(None, description="Its number. Default: the latest that waits.")
    more_runs: int | None = Field(None, ge=1, description="For an inconclusive patch: compare in N more rounds first.")


def add_evals(context: ChatContext, arguments: Wish) -> str:
    context.require_change_wanted("write eval cases into your skill's folder")
    if arguments.names_a_fault:
        return reproduce_only(context, arguments)
    budget, confirm = context.allowance.budget, context.allow_services
    added = context.spend(
        lambda: write_cases(context.location, arguments.wish, context.options, budget=budget, confirm=confirm)
    )
    for case in added.cases:
        say(context.console, plain(f"Added {case.id} ({case.file}): {case.with_skill or 'not tried'}"))
        say(context.console, *(plain(f"  warning: {warning}", "yellow") for warning in case.warnings))
    if any(case.with_skill in ("FAIL", "ERROR") for case in added.cases) or (added.warnings and not added.cases):
        context.progress.status = "failed"
    details = added.model_dump_json(exclude={"rules", "files"}, exclude_defaults=True)
    return told(f"Wrote {plural(len(added.cases), 'case')} into the user's folder.", details)


def fix(context: ChatContext, arguments: Fix) -> str:
    chosen = arguments.model_dump(exclude={"dry_run", *Sources.model_fields})
    if arguments.dry_run:
        likely = dry_run([context.location], context.trial_options(), FixSettings(**chosen))
        print_dry_run(context.console, likely)
        return told("Nothing was run or changed.", likely)
    context.require_change_wanted("repair the skill on a branch")
    search, options = agreed_search(context, arguments, context.trial_options())
    allowance = context.allowance
    settings = FixSettings(search=search, **chosen)
    while True:
        outcome = fix_skills([context.location], options, allowance.step_limits, settings, parent=allowance.budget)
        print_fix(context.console, outcome)
        if outcome.status == "interrupted":
            raise Stopped
        if outcome.status != "out_of_budget":
            break
        context.ask_for_more(allowance.why_stopped())
    context.progress.status = outcome.status
    details = outcome.skills[0].model_dump_json(exclude={"path", "spent", "repository"}, exclude_none=True)
    headline = f"The repair ended as {outcome.status}. The user's own files are unchanged by it."
    if arguments.audit and not search.audit:
        headline += f" {SKIPPED_AUDIT}"
    return told(headline, details)


def edit(context: ChatContext, arguments: Edit) -> str:
    context.require_change_wanted("try an edit on a branch")
    allowance, why = context.allowance, arguments.summary
    context.spend(allowance.start_attempt)
    draft = manual.draft(context.location, context.options)
    try:
        for change in arguments.edits:
            _replace(draft, change)
        options = context.trial_options(context.suite_in(draft))

        def submit(unproven: bool = False) -> manual.TryOutcome:
            limits, settings, parent = allowance.step_limits, FixSettings(unproven=unproven), allowance.budget
            return manual.try_patch(context.location, options, limits, settings, copy=draft, why=why, parent=parent)

        outcome = _within_budget(context, submit)
        if (outcome.verdict, outcome.reason) == ("rejected", "no_gain"):
            context.progress.status = "blocked"
            question = f"No case gains from patch {outcome.patch}. Keep it all the same, if it harms none?"
            context.require(question, "edit the file yourself, or ask again in `upper chat` on a terminal")
            outcome = _within_budget(context, lambda: submit(unproven=True))
        return _verdict(context, outcome)
    finally:
        remove_tree(draft.parent)


def _replace(draft: Path, change: Replacement) -> None:
    if change.old or ((path := inside(draft, change.path)) and path.exists()):
        edit_tool(draft).run(EditArguments(file_path=change.path, old_string=change.old, new_string=change.new))
    else:
        write_tool(draft).run(WriteArguments(file_path=change.path, content=change.new))


def approve(context: ChatContext, arguments: Approve) -> str:
    repair = _open_repair(context)
    waiting = [attempt for attempt, _ in repair.journal.waiting if arguments.patch in (None, attempt.number)]
    if not waiting:
        raise ToolFailure("No such patch waits for approval. A rejected patch cannot be approved.")
    attempt, allowance = waiting[-1], context.allowance
    if attempt.verdict == "inconclusive" and arguments.more_runs:
        context.require_change_wanted("test the waiting patch further")
    else:
        # In full, since the live display cuts a long patch short.
        say(context.console, diff_text(attempt.diff), plain(attempt.detail))
        doubt = {"weakens_eval": "alters an existing check", "leak": "takes a fact from a case"}
        question = f"Patch {attempt.number} {doubt.get(attempt.reason, 'is unproven')}. Approve it?"
        context.require(question, f"`{command(repair, 'approve', '--patch', str(attempt.number))}`")
    options, number, more = context.trial_options(), attempt.number, arguments.more_runs

    def send_on() -> manual.TryOutcome:
        limits, parent = allowance.step_limits, allowance.budget
        return manual.approve(context.location, options, limits, number=number, more_runs=more, parent=parent)

    return _verdict(context, _within_budget(context, send_on))


def _within_budget(context: ChatContext, decide: Callable[[], manual.TryOutcome]) -> manual.TryOutcome:
    while (outcome := decide()).reason == "out_of_budget":
        context.ask_for_more(context.allowance.why_stopped())
    return outcome


def _verdict(context: ChatContext, outcome: manual.TryOutcome) -> str:
    whole = outcome.after and outcome.after.passed == outcome.after.total
    if outcome.verdict != "accepted" or outcome.blockers:
        context.progress.status = "blocked"
    else:
        context.progress.status = "failed" if outcome.failing else "passed" if whole else "answered"
    details = outcome.model_dump_json(exclude={"spent", "commit", "report"}, exclude_none=True)
    return told(f"The verdict is {outcome.verdict} ({outcome.reason}). The user's own files are unchanged.", details)


def undo(context: ChatContext, _: Nothing) -> str:
    context.require_change_wanted("take the last patch off the branch")
    attempt = lifecycle.undo_last_patch(context.location, context.options)
    say(context.console, plain(f"Undid patch {attempt.number}: {attempt.summary}"))
    context.progress.status = "answered"
    return told(f"Patch {attempt.number} is reverted on the branch.", attempt.diff)


def apply(context: ChatContext, _: Nothing) -> str:
    repair = _open_repair(context)
    if not repair.has_commits:
        raise ToolFailure("The repair has no accepted patch, so there is nothing to apply.")
    say(context.console, diff_text(lifecycle.repair_status(context.location, context.options).diff))
    context.require(f"Apply {repair.branch} to your files?", f"`{command(repair, 'apply')}`")
    done = lifecycle.apply_repair(context.location, context.options)
    say(context.console, plain(done.describe()))
    if not done.applied:
        context.progress.status = "blocked"
        return told("Nothing was changed, since the user's own edits conflict with the repair.", done)
    return told("Applied to the user's files, neither staged nor committed. The repair is closed.", done)


def discard(context: ChatContext, _: Nothing) -> str:
    repair = _open_repair(context)
    context.require(
        f"Discard the repair and delete {repair.branch or 'its record'}?", f"`{command(repair, 'discard')}`"
    )
    done = lifecycle.discard_repair(context.location, context.options)
    say(context.console, plain(done.describe()))
    context.progress.status = "answered"
    return told("The repair is discarded.", done)


def _open_repair(context: ChatContext) -> Repair:
    if (repair := find_repair(context.location, context.options)) is None:
        raise ToolFailure("No repair is open.")
    return repair
