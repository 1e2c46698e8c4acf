"""An exact project path lists that project's sessions from every profile, and no others."""

import json
import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()


def store_session(home, project, name):
    folder = home / "projects" / str(project).replace("/", "-")
    folder.mkdir(parents=True)
    record = {"type": "user", "cwd": str(project), "message": {"role": "user", "content": "hello"}}
    (folder / f"{name}.jsonl").write_text(json.dumps(record) + "\n")


store_session(Path.home() / ".claude", "/srv/one/shop", "wanted-main")
store_session(Path.home() / ".claude-profiles/a", "/srv/one/shop", "wanted-profile")
store_session(Path.home() / ".claude-profiles/b", "/srv/two/shop", "foreign-session")

command = [sys.executable, skill / "scripts/analyze_sessions.py", "list", "/srv/one/shop"]
done = subprocess.run(command, capture_output=True, text=True)
assert "wanted-main" in done.stdout and "wanted-profile" in done.stdout, f"sessions are missing: {done}"
assert "foreign-session" not in done.stdout, "another project's session is listed"
