"""Symbolic links among a skill's files."""

import os
from pathlib import Path

from upper.skill.diff import OutOfScope
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import File, Snapshot
from upper.system.files import real_path

_MAX_HOPS = 40


def resolve(files: Snapshot, path: str) -> str | None:
    """Where a path leads with every link followed; None if that is outside, or a loop."""
    done: list[str] = []
    ahead = path.split("/")
    hops = 0
    while ahead:
        part = ahead.pop(0)
        file = files.get("/".join([*done, part]))
        if part == "..":
            if not done:
                return None
            done.pop()
        elif file and file.link:
            if file.data.startswith(b"/") or (hops := hops + 1) > _MAX_HOPS:
                return None
            ahead[:0] = os.fsdecode(file.data).split("/")
        elif part not in ("", "."):
            done.append(part)
    return "/".join(done)


def skill_text(files: Snapshot) -> str | None:
    """SKILL.md, also where it is a link to another file of the skill."""
    return files.text(resolve(files, SKILL_FILE) or SKILL_FILE)


def with_skill_text(files: Snapshot, text: str) -> Snapshot:
    return files.with_text(resolve(files, SKILL_FILE) or SKILL_FILE, text)


def with_outside_copied(files: Snapshot, home: Path) -> Snapshot:
    """For a draft, where an edit through a link would change the user's own file."""
    for path in [path for path, file in files.items() if file.link and resolve(files, path) is None]:
        if behind := _behind(home, path):
            files = files.changed({path: None, **behind})
    return files


def with_links_restored(copy: Snapshot, original: Snapshot, home: Path) -> Snapshot:
    """A copy may hold real files where the user has links. Raises OutOfScope if it edits those from outside."""
    for path, link in original.items():
        if not link.link or (path in copy and copy[path].link):
            continue
        copied = {name: file for name, file in copy.items() if f"{name}/".startswith(f"{path}/")}
        if copied and copied == _behind(home, path):
            copy = copy.changed({**dict.fromkeys(copied), path: link})
        elif copied and resolve(original, path) is None:
            raise OutOfScope(
                f"{path} is a link to {real_path(home / path)}, and the copy differs from that. "
                "Make the change there yourself, and the rest in a fresh `upper draft`."
            )
    return copy


def _behind(home: Path, link: str) -> dict[str, File]:
    target = real_path(home / link)
    if target.is_file():
        return {link: File.read(target)}
    if not target.is_dir() or home.is_relative_to(target):
        return {}
    return {f"{link}/{name}": file for name, file in Snapshot.read(target, follow_links=True).items()}
