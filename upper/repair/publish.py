"""Push upper's own branch, never with force, and keep one pull request for it."""

import json
import os
import re
import threading

from upper.repair.commit_message import attempt_from, fields_of
from upper.repair.journal import Decided, Synced
from upper.repair.merge import merge
from upper.repair.state import Repair
from upper.repair.work import Work
from upper.report.markdown import repair_markdown
from upper.results.repair import Blocker, SkillOutcome
from upper.skill.diff import unified_diff
from upper.system.errors import UpperError
from upper.system.events import Notice, emit, warn
from upper.system.git import GitError
from upper.system.process import run_process
from upper.system.secrets import redact
from upper.system.text import clip

_GH_SECONDS = 120
_BODY_CHARACTERS = 60_000
_MOST_COMMITS = 100
_BRANCHES_TO_CONSIDER = 3
# Two fetches into a shallow clone would fight over its one `shallow` file.
_FETCHING = threading.Lock()


def publish(work: Work, outcome: SkillOutcome) -> SkillOutcome:
    """A failure here is a blocker: an unattended job must not end green with its branch stranded."""
    repair = work.repair
    if not repair.has_commits:
        return outcome
    try:
        _push(repair, work.settings.remote)
        outcome.pushed = True
        if work.settings.pull_request:
            outcome.pull_request = _open_pull_request(repair, outcome)
    except UpperError as error:
        step = "Mend that and run the same command again; no trial is repeated."
        outcome.blockers.append(Blocker(cause="environment", cases=[], detail=redact(error.message), next_step=step))
        outcome.status = "blocked" if outcome.status == "passed" else outcome.status
    return outcome


def _push(repair: Repair, remote: str) -> None:
    if repair.repository.private:
        raise UpperError("Not pushed: the skill is not in a repository that upper can write.")
    if repair.holds_uncommitted_work:
        raise UpperError(
            f"Not pushed: {repair.branch} holds your uncommitted work. Run `upper apply` and push it yourself, "
            "or commit your work and `upper discard` this repair."
        )
    ref = f"refs/heads/{repair.branch}"
    repair.repository.git(
        "push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", "--", remote, f"{ref}:{ref}"
    )


def _open_pull_request(repair: Repair, outcome: SkillOutcome) -> str:
    def gh(*arguments: str, stdin: str = "") -> str:
        try:
            done = run_process(
                ["gh", "pr", *arguments], cwd=repair.home, env=os.environ, stdin=stdin, timeout=_GH_SECONDS
            )
        except FileNotFoundError:
            raise UpperError("--pr needs GitHub's `gh` on PATH.") from None
        if done.exit_code:
            raise UpperError(f"`gh pr {arguments[0]}` failed: {clip(done.stderr.strip(), 600)}")
        return done.stdout.strip()

    body = clip(repair_markdown(outcome), _BODY_CHARACTERS)
    title = f"Repair the {repair.name} skill ({outcome.after.passed} of {outcome.after.total} cases pass)"
    text = (f"--title={title}", "--body-file", "-")
    existing = json.loads(gh("list", "--head", str(repair.branch), "--state", "open", "--json", "url") or "[]")
    if existing:
        gh("edit", existing[0]["url"], *text, stdin=body)
        return str(existing[0]["url"])
    base = repair.repository.git.maybe("symbolic-ref", "--quiet", "--short", "HEAD")
    created = gh("create", "--head", str(repair.branch), *(["--base", base] if base else []), *text, stdin=body)
    return created.rpartition("\n")[2]


def adopt_pushed_branch(work: Work) -> None:
    """Go on with the branch that an earlier clone pushed for this skill, so that one failure makes one branch."""
    repair, remote = work.repair, work.settings.remote
    if repair.branch or repair.repository.private or repair.user.uncommitted:
        return
    try:
        listing = repair.repository.git("ls-remote", "--heads", "--", remote, f"{repair.branch_stem}-*")
        found = re.findall(rf"^(\w+)\trefs/heads/({re.escape(repair.branch_stem)}-(\d+))$", listing, re.MULTILINE)
        repair.remote_branches = [name for _, name, _ in found]
        for commit, name, _ in sorted(found, key=lambda row: -int(row[2]))[:_BRANCHES_TO_CONSIDER]:
            if _adopt(repair, remote, name, commit):
                emit(Notice(f"Going on with {name}, which is on {remote} and not merged."))
                work.evidence.find_failures(repair.tip.plan)
                return
    except GitError as error:
        warn(f"Could not look for an earlier branch on {remote}: {error.message}")


def _adopt(repair: Repair, remote: str, name: str, tip: str) -> bool:
    repository, git = repair.repository, repair.repository.git
    if repository.resolve(f"refs/heads/{name}") not in (None, tip):
        return False
    if not repository.resolve(tip):
        depth = [f"--depth={_MOST_COMMITS}"] if git("rev-parse", "--is-shallow-repository") == "true" else []
        with _FETCHING:
            git("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", *depth, "--", remote, f"refs/heads/{name}")
    log = git("log", "-z", "--first-parent", f"-{_MOST_COMMITS}", "--format=%H %B", tip).split("\0")
    messages = dict(entry.split(" ", 1) for entry in log if entry)
    newest = next((fields for fields in map(fields_of, messages.values()) if "Upper-Base" in fields), {})
    base = newest.get("Upper-Base", "")
    if newest.get("Upper-Skill") != (repository.prefix or ".") or base not in messages:
        return False
    merged = merge(repository.read(base), repair.user.stored, repository.read(tip))
    if merged.conflicts or merged.files == repair.user.stored:
        return False
    # Today's folder stays the "before" of the report, while the merge starts from what the branch grew from.
    for files, start in ((repair.user.stored, True), (repository.read(base), False)):
        digest = repair.snapshots.put(files)
        repair.journal.append(Synced(commit=base, folder=digest, base=base, uncommitted=False, start=start))
    repair.use_branch(name, tip)
    for commit in reversed(list(messages)[: list(messages).index(base)]):
        diff = unified_diff(repository.read(f"{commit}^"), repository.read(commit))
        if attempt := attempt_from(messages[commit], repair.journal.next_number, commit, diff):
            repair.journal.append(Decided(attempt=attempt))
    repair.sync()
    return True
