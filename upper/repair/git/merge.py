"""Three-way merge of a skill's files."""

from dataclasses import dataclass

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
        elif merged := _merge_file(base.get(path), our_file, their_file):
            changes[path] = merged
        else:
            conflicts.append(path)
    files = ours.changed(changes)
    folders = {path[:at] for path in files for at, letter in enumerate(path) if letter == "/"}
    return Merged(files, conflicts + sorted(folders.intersection(files)))


def _merge_file(base: File | None, ours: File | None, theirs: File | None) -> File | None:
    if base is None or ours is None or theirs is None:
        return None
    texts = {"ours": ours.text, "base": base.text, "theirs": theirs.text}
    with scratch_dir() as folder:
        for name, text in texts.items():
            if text is None:
                return None
            (folder / name).write_bytes(text.encode())
        code, merged, _ = Git(folder).attempt("merge-file", "-p", *texts)
    if code:
        return None
    executable = theirs.executable if ours.executable == base.executable else ours.executable
    return File(ours.with_text(merged.decode()).data, executable)
