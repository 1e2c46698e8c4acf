"""Three-way merge of a skill's files."""

from dataclasses import dataclass

from upper.repair.git.suite_merge import merge_added_cases
from upper.skill.snapshot import File, Snapshot
from upper.system.files import scratch_dir
from upper.system.git import Git


@dataclass(frozen=True)
class Merged:
    files: Snapshot
    """Usable only if there are no conflicts."""
    conflicts: list[str]


def merge(base: Snapshot, ours: Snapshot, theirs: Snapshot) -> Merged:
    """`ours` with what `theirs` changed since `base`. A merged file keeps our encoding and line ends."""
    changes: dict[str, File | None] = {}
    conflicts = []
    for path, their_file in base.changes_to(theirs).items():
        our_file = ours.get(path)
        if our_file in (base.get(path), their_file):
            changes[path] = their_file
        elif merged := _merge_file(path, base.get(path), our_file, their_file):
            changes[path] = merged
        else:
            conflicts.append(path)
    files = ours.changed(changes)
    folders = {path[:at] for path in files for at, letter in enumerate(path) if letter == "/"}
    return Merged(files, conflicts + sorted(folders.intersection(files)))


def _merge_file(path: str, base: File | None, ours: File | None, theirs: File | None) -> File | None:
    if base is None or ours is None or theirs is None:
        return None
    if base.text is None or ours.text is None or theirs.text is None:
        return None
    merged = _merge_lines(base.text, ours.text, theirs.text)
    if merged is None:
        merged = merge_added_cases(path, base.text, ours.text, theirs.text)
    if merged is None:
        return None
    executable = theirs.executable if ours.executable == base.executable else ours.executable
    return File(ours.with_text(merged).data, executable)


def _merge_lines(base: str, ours: str, theirs: str) -> str | None:
    texts = {"ours": ours, "base": base, "theirs": theirs}
    with scratch_dir() as folder:
        for name, text in texts.items():
            (folder / name).write_bytes(text.encode())
        code, merged, _ = Git(folder).attempt("merge-file", "-p", *texts)
    return None if code else merged.decode()
