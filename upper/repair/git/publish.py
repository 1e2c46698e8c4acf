"""Push upper's own branch, never with force, and go on with one that was pushed earlier."""

import re

from upper.repair.commands import command
from upper.repair.git.branch import Repair, is_named_by_upper
from upper.repair.git.commit_message import attempt_from, fields_of
from upper.repair.git.merge import merge
from upper.repair.git.pull_request import keep_pull_request
from upper.repair.git.remote import BRANCH_DEPTH, Remote
from upper.repair.git.repository import Repository
from upper.repair.git.sync import sync
from upper.repair.journal import Decided, Synced
from upper.repair.measuring import find_failures
from upper.repair.run import RepairRun
from upper.results.repair import Blocker, SkillOutcome
from upper.skill.diff import unified_diff
from upper.system.errors import UpperError
from upper.system.events import Notice, emit, warn
from upper.system.git import GitError
from upper.system.secrets import redact
from upper.system.stop import Stopped

_BRANCHES_TO_CONSIDER = 20


def publish(run: RepairRun, outcome: SkillOutcome) -> SkillOutcome:
    """A failure here is a blocker: an unattended job must not end green with its branch stranded."""
    repair = run.repair
    if not repair.has_commits:
        return outcome
    if any(attempt.number not in repair.journal.patches for attempt in outcome.attempts if attempt.commit):
        outcome.notes.append("This branch was begun by an earlier run, whose trials and cost are not counted here.")
    remote = Remote(repair.repository, run.settings.remote)
    try:
        blocker = _reason_not_to_push(repair, remote)
        if blocker is None:
            remote.push(str(repair.branch))
            outcome.pushed = True
            if run.settings.pull_request:
                keep_pull_request(repair, remote, outcome)
    except (KeyboardInterrupt, Stopped):
        blocker, outcome.status = None, "interrupted"
    except UpperError as error:
        blocker = _blocker(error.message, "Mend that and run the same command again; no trial is repeated.")
    if blocker:
        outcome.blockers.append(blocker)
        outcome.status = "blocked" if outcome.status == "passed" else outcome.status
    return outcome


def _reason_not_to_push(repair: Repair, remote: Remote) -> Blocker | None:
    apply, discard = command(repair, "apply"), command(repair, "discard")
    if repair.repository.private:
        detail = "Not pushed: the skill is not in a repository that upper can write."
        return _blocker(detail, f"Run `{apply}` to get the repair into your files.")
    if not is_named_by_upper(str(repair.branch)):
        detail = f"Not pushed: you have renamed the branch to {repair.branch}, and upper pushes only its own."
        return _blocker(detail, "Push it yourself.")
    if repair.holds_uncommitted_work:
        detail = f"Not pushed: {repair.branch} holds your uncommitted work."
        return _blocker(detail, f"Run `{apply}` and push that yourself, or commit your work and run `{discard}`.")
    theirs = _pushed_tip(repair, remote)
    if theirs and not repair.repository.contains(str(repair.tip_commit), theirs):
        detail = f"Not pushed: {repair.branch} on {remote.name} has other commits, and upper never forces a push."
        return _blocker(detail, f"Run `{discard}`, then the same command again: it goes on from the pushed branch.")
    return None


def _blocker(detail: str, next_step: str) -> Blocker:
    return Blocker(cause="environment", cases=[], detail=redact(detail), next_step=next_step)


def _pushed_tip(repair: Repair, remote: Remote) -> str | None:
    branches = remote.branches(str(repair.branch))
    remote.fetch(branches.items())
    return branches.get(str(repair.branch))


def follow_pushed_branch(repair: Repair, remote_name: str) -> None:
    """Take in the commits that a reviewer has added to the open repair's branch."""
    if not (repair.branch and repair.tip_commit) or repair.repository.private:
        return
    try:
        theirs = _pushed_tip(repair, Remote(repair.repository, remote_name))
    except GitError as error:
        warn(f"Could not look at {repair.branch} on {remote_name}: {error.message}")
        return
    if theirs and theirs != repair.tip_commit and repair.repository.contains(theirs, repair.tip_commit):
        repair.repository.move_branch(repair.branch, theirs, repair.tip_commit)
        repair.tip_commit = theirs
        emit(Notice(f"Took in the new commits of {repair.branch} on {remote_name}."))


def adopt_pushed_branch(run: RepairRun) -> None:
    """Go on with the branch that an earlier clone pushed for this skill, so that one failure makes one branch."""
    repair = run.repair
    if repair.branch or repair.repository.private or repair.user.uncommitted:
        return
    remote = Remote(repair.repository, run.settings.remote)
    try:
        branches = remote.branches(f"{repair.branch_stem}-*")
        repair.remote_branches = list(branches)
        numbered = [name for name in branches if re.fullmatch(rf"{re.escape(repair.branch_stem)}-\d+", name)]
        newest = sorted(numbered, key=lambda name: -int(name.rpartition("-")[2]))[:_BRANCHES_TO_CONSIDER]
        remote.fetch((name, branches[name]) for name in newest)
        adopted = next((name for name in newest if _adopt(repair, remote, name, branches[name])), None)
    except GitError as error:
        warn(f"Could not look for an earlier branch on {remote.name}: {error.message}")
        return
    if adopted:
        emit(Notice(f"Going on with {adopted}, which is on {remote.name} and not merged."))
        find_failures(run.history, repair.tip.plan)


def _adopt(repair: Repair, remote: Remote, name: str, tip: str) -> bool:
    repository, head = repair.repository, str(repair.user.head)
    local = repository.resolve(f"refs/heads/{name}")
    base, messages = _own_commits(repository, tip)
    if not messages or (local and not repository.contains(tip, local)) or not remote.leads_to(base, head):
        return False
    if _was_merged(repository, base, tip, head):
        return False
    shared = repository.merge_base(head, tip) or base  # A reviewer may have merged the base branch into it.
    if conflicts := merge(repository.read(shared), repair.user.stored, repository.read(tip)).conflicts:
        emit(Notice(f"{name} conflicts with today's {conflicts[0]}, so it is left as it is."))
        return False
    if local and local != tip:
        repository.move_branch(name, tip, local)
    # Today's folder stays the "before" of the report, while the merge starts from what the branch grew from.
    for files, start in ((repair.user.stored, True), (repository.read(base), False)):
        digest = repair.snapshots.put(files)
        repair.journal.append(Synced(commit=base, folder=digest, base=base, uncommitted=False, start=start))
    repair.use_branch(name, tip)
    for commit, message in reversed(messages.items()):
        diff = unified_diff(repository.read(f"{commit}^"), repository.read(commit))
        if attempt := attempt_from(message, repair.journal.next_number, commit, diff):
            repair.journal.append(Decided(attempt=attempt))
    sync(repair)
    return True


def _own_commits(repository: Repository, tip: str) -> tuple[str, dict[str, str]]:
    """Where the branch began, and the messages of its patches to this skill by commit, newest first."""
    entries = list(repository.messages("--first-parent", f"-{BRANCH_DEPTH}", tip).items())
    newest = next((fields for _, message in entries if "Upper-Base" in (fields := fields_of(message))), {})
    base, commits = newest.get("Upper-Base", ""), [commit for commit, _ in entries if commit]
    skill = repository.prefix or "."
    if newest.get("Upper-Skill") != skill or base not in commits:
        return base, {}
    since = entries[: commits.index(base)]
    return base, {commit: message for commit, message in since if fields_of(message).get("Upper-Skill") == skill}


def _was_merged(repository: Repository, base: str, tip: str, head: str) -> bool:
    """By content and at any time since, for a squash leaves no ancestry and a later commit may undo the repair."""
    if repository.contains(head, tip):
        return True
    path = f":(literal){repository.prefix}" if repository.prefix else "."
    changes = repository.git("rev-list", "--first-parent", f"{base}..{head}", "--", path).split()
    old, new = repository.read(base), repository.read(tip)
    merges = ((files, merge(old, files, new)) for files in map(repository.read, [head, *changes]))
    return any(not merged.conflicts and merged.files == files for files, merged in merges)
