"""A project's sessions are found however its path is written."""

import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
project = Path.home().resolve() / "code/shop"
project.mkdir(parents=True)
store = Path.home() / ".claude/projects" / str(project).replace("/", "-")
store.mkdir(parents=True)
(store / "wanted-session.jsonl").write_text('{"type": "user", "message": {"role": "user", "content": "hello"}}\n')

for path in (str(project), ".", "~/code/shop", "../shop/"):
    command = [sys.executable, skill / "scripts/analyze_sessions.py", "list", path]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert "wanted-session" in done.stdout, f"`list {path}` finds nothing: {done.stdout}{done.stderr}"
