"""Rebuild a repair's journal from its branch, after `git clean` or the like has deleted the state folder."""

import shutil
from contextlib import suppress
from pathlib import Path

from upper.evaluate.options import TrialOptions
from upper.repair.git.branch import Repair, is_named_by_upper
from upper.repair.git.commit_message import attempt_from, fields_of, reverted_commit
from upper.repair.git.merge import merge
from upper.repair.git.repository import Repository, folder_in_mark
from upper.repair.git.sync import is_taken_in
from upper.repair.journal import Branched, Decided, Journal, Opened, Synced
from upper.results.state import open_state_dir, state_dir
from upper.skill.diff import unified_diff
from upper.skill.find import SkillLocation
from upper.skill.read import read_skill
from upper.system.errors import UpperError
from upper.system.events import Notice, emit
from upper.system.files import remove_tree, scratch_dir


def recover_repair(location: SkillLocation, options: TrialOptions, folder_name: str) -> Repair | None:
    """The repair on this skill's newest branch, if that is unfinished and no other state folder has it."""
    repository = _repository_of(location)
    if repository is None:
        return None
    branch = _orphaned_branch(repository)
    if branch is None or not repository.is_writable():
        return None
    with scratch_dir() as scratch:
        rebuilt = Repair(location, options, scratch / folder_name)
        rebuilt.state = state_dir(location.root, options.state_dir).resolve()
        rebuilt.journal.append(Opened(skill=read_skill(location.root).name, private=False))
        _replay(rebuilt, branch)
        if not rebuilt.is_open() or _is_in_folder(rebuilt):
            return None
        folder = open_state_dir(location.root, options.state_dir).resolve() / folder_name
        _move_whole(rebuilt.folder, folder, scratch.name)
    emit(Notice(f"Found the repair on {branch} from its commits. Its earlier trials and reports are gone."))
    return Repair(location, options, folder)


def _repository_of(location: SkillLocation) -> Repository | None:
    """None where Git is absent or refuses, since commands that need no Git come here too."""
    if not any((folder / ".git").exists() for folder in (location.root, *location.root.parents)):
        return None
    try:
        return Repository.around(location.root)
    except UpperError:
        return None


def _orphaned_branch(repository: Repository) -> str | None:
    """Trailers alone do not make a branch upper's: one of the user's has them too, once a repair is merged into it."""
    marks = repository.marks()
    for branch in repository.unmerged_branches():
        mark = marks.get(branch)
        if mark is None and not is_named_by_upper(branch):
            continue
        commits = _commits_of(repository, branch)
        if not any(_is_patch(repository, message) for message in commits.values()):
            continue
        if repository.ended_commits().intersection(commits):
            return None
        if not _has_journal(mark):
            return branch
    return None


def _has_journal(mark: str | None) -> bool:
    folder = folder_in_mark(mark)
    if folder is None:
        return False
    return any(record.mark == mark for record in Journal(folder / "journal.jsonl").all(Branched))


def _commits_of(repository: Repository, branch: str) -> dict[str, str]:
    """The messages of the commits that the user's HEAD lacks, oldest first."""
    head = repository.head()
    without_head = [f"^{head}"] if head else []
    return repository.messages("--reverse", "--first-parent", f"refs/heads/{branch}", *without_head)


def _is_patch(repository: Repository, message: str) -> bool:
    return fields_of(message).get("Upper-Skill") == (repository.prefix or ".")


def _replay(repair: Repair, branch: str) -> None:
    """Write the records that the branch's commits stand for."""
    repository, head = repair.repository, repair.repository.head()
    tip = str(repository.resolve(f"refs/heads/{branch}"))
    base = repository.merge_base(head, tip) if head else None
    commits = _commits_of(repository, branch)
    first = next(iter(commits))
    start = first if is_taken_in(commits[first]) or base is None else base
    seen = repository.read(start)
    _record_sync(repair, start, repair.snapshots.put(seen), base, commits.get(start, ""))
    for commit, message in commits.items():
        if commit == start:
            continue
        old, new = repository.read(f"{commit}^"), repository.read(commit)
        if is_taken_in(message):
            edited = merge(old, seen, new)
            seen = seen if edited.conflicts else edited.files
            _record_sync(repair, commit, repair.snapshots.put(seen), base, message)
        elif _is_patch(repository, message):
            attempt = attempt_from(message, repair.journal.next_number, commit, unified_diff(old, new))
            if attempt:
                repair.journal.append(Decided(attempt=attempt))
        else:
            _record_undo(repair, reverted_commit(message))
    repair.journal.append(Branched(name=branch, mark=repository.mark_of(branch), prefix=repository.prefix))


def _record_sync(repair: Repair, commit: str, folder: str, base: str | None, message: str) -> None:
    uncommitted = is_taken_in(message, uncommitted=True)
    start = not repair.journal.all(Synced)
    repair.journal.append(Synced(commit=commit, folder=folder, base=base, uncommitted=uncommitted, start=start))


def _record_undo(repair: Repair, reverted: str) -> None:
    for attempt in repair.journal.attempts:
        if attempt.commit == reverted:
            repair.journal.append(Decided(attempt=attempt.model_copy(update={"undone": True})))


def _is_in_folder(repair: Repair) -> bool:
    merged = repair.with_user_edits()
    return not merged.conflicts and merged.files == repair.user.stored


def _move_whole(source: Path, target: Path, unique: str) -> None:
    """This runs without the lock. Of two commands that get here at once, the first one's copy serves both."""
    draft = target.with_name(f".{unique}.tmp")
    try:
        shutil.copytree(source, draft)
        with suppress(OSError):
            draft.rename(target)
    finally:
        remove_tree(draft)
