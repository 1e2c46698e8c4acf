"""Turn what the user has told the chat into a search for faults, with their consent where it takes any."""

import os
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, Field

from upper.chat.context import ChatContext
from upper.chat.results import told
from upper.evaluate.options import TrialOptions
from upper.findings.add_tests import add_tests
from upper.findings.complaint import Complaint
from upper.findings.search import UNCONFINED_QUESTION, Search, may_audit, plan_search
from upper.report.blocks import say
from upper.report.faults import finding_lines
from upper.report.text import plain
from upper.system.text import plural

_RECENT_REQUESTS = 3
SKIPPED_AUDIT = (
    "The audit is skipped, since there is no sandbox here. `upper fix --audit --unconfined` runs it without."
)


class Sources(BaseModel):
    problem: str | None = Field(None, description="What the user says went wrong, in their own words, with any error.")
    files: list[str] = Field([], description="Files that the user named as its input, as they wrote them.")
    session: str | None = Field(None, description="A past conversation in which it went wrong: its id, or `last`.")
    audit: bool = Field(False, description="Hunt for faults that no eval catches.")

    @property
    def names_a_fault(self) -> bool:
        return bool(self.problem or self.files or self.session or self.audit)


def agreed_search(context: ChatContext, sources: Sources, options: TrialOptions) -> tuple[Search, TrialOptions]:
    """No file is read before the user agrees, and no conversation is sent before they have seen it."""
    files = [Path(os.path.abspath(os.path.expanduser(name))) for name in sources.files]
    if files:
        question = f"Show {', '.join(map(str, files))} to the model, and keep a copy with the test?"
        context.require(question, "`upper fix --problem TEXT --file PATH`")
    problem = sources.problem
    if sources.session and problem:
        problem = context.progress.requests[-1]
    search = plan_search([context.location.root], problem=problem, files=files, session=sources.session)
    if search.complaint and search.complaint.preview:
        say(context.console, plain(search.complaint.preview))
        context.require("Send this to the model, and commit a test made from it?", "`upper fix --session ID`")
    elif search.complaint:
        search = replace(search, complaint=_in_the_users_words(context, search.complaint))
    if not sources.audit:
        return search, options
    if may_audit(options):
        return replace(search, audit=True), options
    if "add_evals" in context.progress.steps[:-1]:
        say(context.console, plain(SKIPPED_AUDIT, "yellow"))
        return search, options
    context.require(UNCONFINED_QUESTION, "`upper fix --audit --unconfined`")
    return replace(search, audit=True), replace(options, unconfined=True)


def reproduce_only(context: ChatContext, sources: Sources) -> str:
    search, options = agreed_search(context, sources, context.options)
    if not search.is_wanted:
        return SKIPPED_AUDIT
    added = context.spend(lambda: add_tests(context.location, search, options, context.allowance.budget))
    say(context.console, *finding_lines(added.findings))
    if added.files:
        context.progress.status = "failed"
    return told(f"Wrote {plural(len(added.files), 'file')} into the user's folder.", added.findings)


def _in_the_users_words(context: ChatContext, complaint: Complaint) -> Complaint:
    """The model may retell a problem, but only what the user typed can be a basis, or free a fact from a guard."""
    typed = "\n".join(context.progress.requests[-_RECENT_REQUESTS:])
    return replace(complaint, text=f"{complaint.text}\n\nThe user's own words:\n{typed}", user_words=typed)
