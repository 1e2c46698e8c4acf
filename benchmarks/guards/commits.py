"""Real commits to public skills, replayed as patches."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from benchmarks.guards.skills import Part, part_of, repositories, shuffle_key, suite_in
from upper.repair.guards import Change
from upper.skill.snapshot import EXECUTABLE_MODE, LINK_MODE, File, Snapshot
from upper.system.git import Git

ODD_DIGITS = "13579bdf"
SKILLS_PER_COMMIT = 3
"""One sweeping edit to a hundred skills would otherwise be most of the sample."""


def real_changes(clones: Path, part: Part) -> Iterator[tuple[str, Change]]:
    """What each commit did to a skill that had a suite. The suite and the tests stay as they were before it."""
    for repository in repositories(clones):
        git = Git(repository)
        for commit in git("rev-list", "--no-merges", "--min-parents=1", "HEAD").split():
            if commit[0] not in ODD_DIGITS:
                continue
            for root in _changed_skills(git, commit, part)[:SKILLS_PER_COMMIT]:
                change = _change(git, commit, root)
                if change:
                    yield f"{repository.name} {commit[:10]} {root}", change


def _changed_skills(git: Git, commit: str, part: Part) -> list[str]:
    before = git("ls-tree", "-r", "-z", "--name-only", f"{commit}^").split("\0")
    changed = git("diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit).split("\0")
    with_evals = {path.partition("/evals/")[0] for path in before if "/evals/" in path}
    roots = []
    for root in with_evals:
        inside = [path for path in changed if path.startswith(f"{root}/") and "/evals/" not in path]
        if inside and f"{root}/SKILL.md" in before and part_of(PurePosixPath(root).name) == part:
            roots.append(root)
    return sorted(roots, key=lambda root: shuffle_key(commit + root))


def _change(git: Git, commit: str, root: str) -> Change | None:
    """None for a skill that is moved or deleted, which no patch does, and for one whose suite does not load."""
    name = PurePosixPath(root).name
    old = _files(git, f"{commit}^", root)
    new = _files(git, commit, root)
    if "SKILL.md" not in new:
        return None
    suite = suite_in(old, name)
    if suite is None:
        return None
    whole = Change(old, new, suite, suite, None, name)
    if not whole.skill_paths:
        return None
    patched = old.changed({path: new.get(path) for path in whole.skill_paths})
    return Change(old, patched, suite, suite, None, name)


def _files(git: Git, commit: str, root: str) -> Snapshot:
    entries = []
    for entry in filter(None, git("ls-tree", "-r", "-z", commit, "--", f"{root}/").split("\0")):
        about, _, path = entry.partition("\t")
        mode, _, name = about.split()
        entries.append((path.removeprefix(f"{root}/"), mode, name))
    contents = git.objects([name for _, _, name in entries])
    files = {}
    for (path, mode, _), data in zip(entries, contents, strict=True):
        if data is not None:
            files[path] = File(data, executable=mode == EXECUTABLE_MODE, link=mode == LINK_MODE)
    return Snapshot(files)
