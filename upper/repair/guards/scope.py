"""`out_of_scope`: paths and links that leave the skill, and links that would carry the suite into it."""

from upper.repair.git.links import resolve
from upper.repair.guards.change import Change, Refusal
from upper.skill.diff import OutOfScope, inside_path


def scope_refusal(change: Change) -> Refusal | None:
    for path in change.paths:
        try:
            inside_path(change.new if path in change.new else change.old, path)
        except OutOfScope as error:
            return Refusal("out_of_scope", f"{error.message}.")
    for path in (path for path, file in change.new.items() if file.link):
        target = resolve(change.new, path)
        if change.old.get(path) == change.new[path] and resolve(change.old, path) == target:
            continue
        if target is None:
            detail = f"The link {path} does not lead to a place inside the skill. Add a real file instead."
            return Refusal("out_of_scope", detail)
        if not change.in_suite(path) and _reaches_suite(change, target):
            detail = f"The link {path} would give the skill its own suite to read. Remove it and state a general rule."
            return Refusal("leak", detail)
    return None


def _reaches_suite(change: Change, target: str) -> bool:
    below = (path for path in change.new if not target or path.startswith(f"{target}/"))
    return change.in_suite(target) or any(map(change.in_suite, below))
