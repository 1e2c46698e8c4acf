"""The two reports are written to a path whose folder is new."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
store = Path.home() / ".claude/projects/-srv-shop"
store.mkdir(parents=True)
message = {"role": "user", "content": "Please rename the basket page"}
stamp = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
record = {"type": "user", "uuid": "1", "sessionId": "s", "cwd": "/srv/shop", "timestamp": stamp, "message": message}
(store / "s.jsonl").write_text(json.dumps(record) + "\n")

command = [sys.executable, skill / "scripts/extract_user_messages.py", "notes/week/words"]
done = subprocess.run(command, capture_output=True, text=True)
assert done.returncode == 0, done.stderr
for suffix in ("md", "html"):
    assert "rename the basket page" in Path(f"notes/week/words.{suffix}").read_text(), (
        f"the .{suffix} lacks the message"
    )
