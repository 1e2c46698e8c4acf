"""Keep upper's results out of Git's sight, and the user's own files in it."""

from fnmatch import fnmatchcase
from pathlib import Path

from upper.results.layout import RESULT, TRIALS, iterations
from upper.system.files import write_atomic

SELF_IGNORE = b"# upper keeps its results here.\n*\n"
WORKSPACE_SUFFIX = "-workspace"
_SHARED_HEADING = b"# upper keeps its results here, beside your own files. It rewrites this list.\n"
# All that upper puts at the top of a workspace.
_OWN_NAMES = (
    ".gitignore",
    ".owner",
    ".owner.lock",
    ".upper-*",
    "chats",
    "events.jsonl",
    "tryouts",
    "fix-[0-9]",
    "fix-[0-9][0-9]",
    "fix-[0-9][0-9][0-9]",
    "iteration-[0-9]",
    "iteration-[0-9][0-9]",
    "iteration-[0-9][0-9][0-9]",
    "last.json",
    "repair.lock",
    "repository.git",
    "review",
    "review.html",
    "running.lock",
    "background.log",
    "background.json",
)


def hide_results(folder: Path) -> None:
    """Write the folder's .gitignore, unless the user has their own. `git clean -X` deletes whatever it names."""
    path = folder / ".gitignore"
    present = path.read_bytes() if path.exists() else None
    if folder.name.endswith(WORKSPACE_SUFFIX):
        is_ours = present is None or present == SELF_IGNORE or present.startswith(_SHARED_HEADING)
        wanted = _rules_for_workspace(folder)
        if is_ours and present != wanted:
            write_atomic(path, wanted)
    elif not any(folder.iterdir()):
        write_atomic(path, SELF_IGNORE)


def _rules_for_workspace(folder: Path) -> bytes:
    """People and other tools, such as skill-creator, use a folder of this name too."""
    foreign = [path.name for path in iterations(folder).values() if not _is_own_iteration(path)]
    if not foreign and all(_is_own_name(path.name) for path in folder.iterdir()):
        return SELF_IGNORE
    rules = [f"/{name}\n" for name in _OWN_NAMES]
    rules += [f"!/{name}\n" for name in foreign]
    return _SHARED_HEADING + "".join(rules).encode()


def _is_own_name(name: str) -> bool:
    return name == ".DS_Store" or any(fnmatchcase(name, pattern) for pattern in _OWN_NAMES)


def _is_own_iteration(folder: Path) -> bool:
    return (folder / RESULT).exists() and (folder / TRIALS).exists()
