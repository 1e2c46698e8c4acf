"""Choose the files of a skill that are cheaper to send at once than to let a model ask for."""

import posixpath

from upper.evaluate.script_test_files import is_script_test
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import Snapshot
from upper.system.text import clip

COMPLAINT_CHARACTERS = 48_000
AUDIT_CHARACTERS = 96_000
_SCRIPTS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


def files_to_send(files: Snapshot, room: int, mentions: str = "") -> dict[str, str]:
    """Return SKILL.md, then whole files while they fit: those in `mentions`, scripts, and what SKILL.md names."""
    instructions = files.text(SKILL_FILE) or ""
    chosen = {SKILL_FILE: clip(instructions, room)}
    room -= len(chosen[SKILL_FILE])

    def rank(path: str) -> tuple[bool, bool, bool, int]:
        name = posixpath.basename(path)
        return name not in mentions, not path.endswith(_SCRIPTS), name not in instructions, len(files[path].data)

    for path in sorted(files, key=rank):
        name = posixpath.basename(path)
        if path in chosen or is_script_test(path, files) or "node_modules/" in path:
            continue
        if not (path.endswith(_SCRIPTS) or name in instructions or name in mentions):
            continue
        text = files.text(path)
        if text and len(text) <= room:
            chosen[path] = text
            room -= len(text)
    return chosen
