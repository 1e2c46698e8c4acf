"""Keep one pull request for a repair's branch, through GitHub's `gh`."""

import hashlib
import json
import os
import re
import threading
from datetime import UTC, datetime
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from upper.repair.git.branch import Repair
from upper.repair.git.remote import Remote
from upper.report import words
from upper.report.escape import escaped
from upper.report.markdown import repair_markdown
from upper.results.repair import SkillOutcome
from upper.system.errors import UpperError
from upper.system.process import run_process
from upper.system.text import clip

_GH_SECONDS = 120
_UNATTENDED = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0"}
_FIELDS = "url,state,body,headRefOid,isCrossRepository"
_HOSTED = re.compile(r"(?:\w+://)?(?:[^@/]+@)?([\w.-]+)(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")
# GitHub's secondary rate limit counts requests made at once.
_ONE_AT_A_TIME = threading.Lock()


class _PullRequest(BaseModel):
    url: str
    state: str = "OPEN"
    body: str = ""
    commit: str = Field("", alias="headRefOid")
    from_fork: bool = Field(False, alias="isCrossRepository")


def keep_pull_request(repair: Repair, remote: Remote, outcome: SkillOutcome) -> None:
    """Open one or bring it up to date, and record it in `outcome`."""
    known = _pull_requests(remote, str(repair.branch))
    tally = f"{outcome.after.passed} of {outcome.after.total} cases pass"
    title = f"Repair the {repair.name} skill ({tally})"
    if current := next((request for request in known if request.state == "OPEN"), None):
        _update(remote, current.url, title, _body(outcome, current.body))
        outcome.pull_request = current.url
    elif ended := next((request for request in known if request.commit == repair.tip_commit), None):
        outcome.notes.append(f"{ended.url} was {ended.state.lower()} with these commits, so no other is opened.")
    else:
        base = ["--base", name] if (name := _base_branch(repair, remote)) else []
        text = (f"--title={title}", "--body-file", "-")
        created = _gh(remote, "pr", "create", "--head", str(repair.branch), *base, *text, stdin=_body(outcome, ""))
        outcome.pull_request = created.rpartition("\n")[2]


def _update(remote: Remote, url: str, title: str, body: str) -> None:
    """Through the REST API. Before gh 2.82.1, `gh pr edit` asks for a field that GitHub has removed, and fails."""
    address = urlsplit(url)
    repository, _, number = address.path.rpartition("/pull/")
    request = ("--hostname", str(address.hostname), "--method", "PATCH", "--input", "-")
    _gh(remote, "api", f"repos{repository}/pulls/{number}", *request, stdin=json.dumps({"title": title, "body": body}))


def _pull_requests(remote: Remote, branch: str) -> list[_PullRequest]:
    listing = _gh(remote, "pr", "list", "--head", branch, "--state", "all", "--json", _FIELDS)
    try:
        found = TypeAdapter(list[_PullRequest]).validate_json(listing or "[]")
    except ValidationError:
        raise UpperError(f"`gh pr list` gave no list of pull requests: {clip(listing, 200)}") from None
    return [request for request in found if not request.from_fork]


def _body(outcome: SkillOutcome, earlier: str) -> str:
    """A later night knows less about the patches than the night that made them, so with no news that text stays."""
    commits = [attempt.commit for attempt in outcome.attempts if attempt.commit]
    blocked = sorted((blocker.cause, blocker.cases) for blocker in outcome.blockers)
    mark = f"<!-- upper {hashlib.sha256(repr((outcome.status, commits, blocked)).encode()).hexdigest()[:16]} -->"
    if mark not in earlier:
        return f"{repair_markdown(outcome)}\n{mark}\n"
    check = f"Checked again on {datetime.now(UTC):%Y-%m-%d}: {words.progress_line(outcome)}."
    return f"{earlier.partition(mark)[0]}{mark}\n\n{check} Spent: {escaped(words.spent_line(outcome.spent))}.\n"


def _base_branch(repair: Repair, remote: Remote) -> str | None:
    """None leaves it to gh, which takes the default branch."""
    if branch := repair.repository.git("branch", "--show-current"):
        return branch
    here = [name for name, commit in remote.branches().items() if commit == repair.user.head]
    return here[0] if len(here) == 1 else None


def _gh(remote: Remote, *arguments: str, stdin: str = "") -> str:
    env = {**_target(remote), **os.environ, **_UNATTENDED}
    try:
        with _ONE_AT_A_TIME:
            done = run_process(["gh", *arguments], cwd=remote.repository.top, env=env, stdin=stdin, timeout=_GH_SECONDS)
    except FileNotFoundError:
        raise UpperError("--pr needs GitHub's `gh` on PATH.") from None
    if done.exit_code:
        command = "gh api" if arguments[0] == "api" else f"gh pr {arguments[1]}"
        raise UpperError(f"`{command}` failed: {clip(done.stderr.strip(), 600) or 'it gave no answer'}")
    return done.stdout.strip()


def _target(remote: Remote) -> dict[str, str]:
    """Among several remotes gh prefers `upstream`, where the branch is not."""
    git = remote.repository.git
    if git("remote") == remote.name:
        return {}
    hosted = _HOSTED.fullmatch(git.maybe("config", f"remote.{remote.name}.url") or remote.name)
    return {"GH_REPO": f"{hosted[1]}/{hosted[2]}"} if hosted else {}
