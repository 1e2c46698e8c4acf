"""Put a patch before the guards as a repair does: both versions written out, and their suites loaded."""

import tempfile
from pathlib import Path

from upper.repair.guards import Change, GuardSettings, review
from upper.skill.edit import replace_once
from upper.skill.snapshot import File, Snapshot
from upper.suite.load import load_suite
from upper.system.errors import UpperError


def patched(files, edits):
    """By path: a new text, an (old, new) replacement, a File, or None to delete."""
    for path, edit in edits.items():
        if isinstance(edit, tuple):
            edit = replace_once(files.text(path), *edit)
        files = files.with_text(path, edit) if isinstance(edit, str) else files.changed({path: edit})
    return files


def link(target):
    return File(target.encode(), link=True)


_suites = {}


def suite_of(files):
    if files.digest not in _suites:
        _suites[files.digest] = _load(files)
    return _suites[files.digest]


def _load(files):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "demo"
        files.write(root)
        try:
            return load_suite(root), None
        except UpperError as error:
            return None, str(error)


def reviewed(files, edits, **settings):
    old = files if isinstance(files, Snapshot) else Snapshot.of_texts(files)
    new = patched(old, edits)
    (old_suite, _), (new_suite, error) = suite_of(old), suite_of(new)
    return review(Change(old, new, old_suite, new_suite, error, "demo"), GuardSettings(**settings))


def ruling(found):
    """`ok`, a reason, or a reason and a question mark where approval can lift it."""
    return "ok" if found.refusal is None else found.refusal.reason + "?" * found.refusal.needs_approval
