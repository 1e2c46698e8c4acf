"""Answer Claude Code's permission requests as a user would: yes inside the trial's workspace, and no outside it.

Whatever is on its allow list, Claude Code asks before it writes to `.claude/`, `.git/`, `.npmrc` and the like.
This file runs as its PermissionRequest hook, also in containers, so it imports only the standard library.
Its arguments are the workspace's paths.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from typing import Any

REFUSAL = "The trial allows this only inside its workspace."
_HEREDOC = re.compile(r"""<<-?\s*(["']?)(\w+)\1([^\n]*)\n.*?\n\s*\2[ \t]*(?=\n|\Z)""", re.DOTALL)
_HARMLESS = re.compile(r"/dev/(?:null|stdin|stdout|stderr)|(?:/usr(?:/local)?)?/bin/(?:env|\w*sh|python[\d.]*|node)")


def is_allowed(request: dict[str, Any], workspaces: list[str]) -> bool:
    """Whether every path that the tool call names lies in the workspace."""
    given = request.get("tool_input") or {}
    folder = request.get("cwd") or workspaces[0]
    path = given.get("file_path") or given.get("notebook_path")
    if path:
        return _is_inside(path, folder, workspaces)
    if request.get("tool_name") == "Bash":
        return _stays_inside(given.get("command") or "", folder, workspaces)
    return False


def _stays_inside(command: str, folder: str, workspaces: list[str]) -> bool:
    lexer = shlex.shlex(_HEREDOC.sub(r"\3", command).replace("\n", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        return False
    for index, word in enumerate(words):
        # A bare `cd` goes to the home folder.
        if word == "cd" and words[index + 1 : index + 2] in ([], [";"], ["&&"]):
            return False
        path = re.sub(r"^[\w-]+=", "", word)
        path = re.sub(r"^\$\{?(?:PWD|CLAUDE_PROJECT_DIR)\b\}?", ".", path)
        # Nobody knows where a path that starts with another variable leads.
        if re.match(r"\$\{?HOME|\$\S*/", path):
            return False
        if not _HARMLESS.fullmatch(path) and not _is_inside(path, folder, workspaces):
            return False
    return True


def _is_inside(path: str, folder: str, workspaces: list[str]) -> bool:
    real = os.path.realpath(os.path.join(folder, os.path.expanduser(path)))
    return any(os.path.commonpath([real, top]) == top for top in map(os.path.realpath, workspaces))


def main() -> None:
    decision = {"behavior": "deny", "message": REFUSAL}
    if is_allowed(json.load(sys.stdin.buffer), sys.argv[1:]):
        decision = {"behavior": "allow"}
    json.dump({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}, sys.stdout)


if __name__ == "__main__":
    main()
