"""Tell what upper committed and tested on a repair's branch from what someone else put there."""

from itertools import takewhile

from upper.repair.git.branch import FILES_TRAILER, Repair
from upper.repair.git.commit_message import fields_of, reverted_commit
from upper.repair.journal import Synced
from upper.repair.unsearched import unsearched_patches
from upper.results.repair import SkillOutcome
from upper.skill.snapshot import Snapshot


def commits_only_here(repair: Repair) -> list[str]:
    """The commits of other people that no ref but the repair's branch holds."""
    own = {record.commit for record in repair.journal.all(Synced)}
    own.update(_patch_commits(repair))
    undone = {attempt.commit for attempt in repair.journal.attempts if attempt.undone}
    elsewhere = ("--not", f"--exclude={repair.branch}", "--branches", "--remotes", "--tags")
    found = []
    for commit, message in repair.repository.messages(str(repair.tip_commit), *elsewhere).items():
        if commit not in own and reverted_commit(message) not in undone:
            found.append(commit)
    return found


def untested_files(repair: Repair, files: Snapshot, summary: SkillOutcome | None) -> list[str]:
    """Where `files` differs from the nearest version that was tested. Empty if it is one of them."""
    unsearched = {patch.number for patch in unsearched_patches(repair.journal)}
    unproven = {attempt.commit for attempt in repair.journal.attempts if attempt.number in unsearched}
    tested = list(takewhile(lambda commit: commit not in unproven, _patch_commits(repair)))
    if summary and summary.commit and not unsearched and _ran_every_case(summary):
        tested.append(summary.commit)
    if not tested:
        return list(repair.user.stored.changes_to(files))
    differences = [list(repair.repository.read(commit).changes_to(files)) for commit in reversed(tested)]
    return min(differences, key=len)


def _ran_every_case(summary: SkillOutcome) -> bool:
    return summary.after.total > 0 and not any(case.state in ("not_run", "error") for case in summary.cases)


def _patch_commits(repair: Repair) -> list[str]:
    """The accepted patches, oldest first. One that is known from its trailers alone may have been amended."""
    commits = []
    for attempt in repair.journal.attempts:
        if attempt.commit and (attempt.number in repair.journal.patches or _is_as_committed(repair, attempt.commit)):
            commits.append(attempt.commit)
    return commits


def _is_as_committed(repair: Repair, commit: str) -> bool:
    message = repair.repository.messages("-1", commit).get(commit, "")
    digest = fields_of(message).get(FILES_TRAILER)
    return digest is None or digest == repair.repository.read(commit).digest
