"""Every file that a session wrote comes back with its own content."""

import json
import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
written = {f"/home/me/app/{folder}/utils.py": f"# the {folder} one\n" for folder in ("src", "tests", "lib/src")}
with open("session.jsonl", "w") as session:
    for path, content in written.items():
        call = {"type": "tool_use", "name": "Write", "input": {"file_path": path, "content": content}}
        print(json.dumps({"type": "assistant", "message": {"role": "assistant", "content": [call]}}), file=session)

command = [sys.executable, skill / "scripts/recover_content.py", "session.jsonl", "-o", "out"]
done = subprocess.run(command, capture_output=True, text=True)
recovered = [path.read_text() for path in Path("out").rglob("*") if path.is_file()]
lost = [path for path, content in written.items() if content not in recovered]
assert not lost, f"not recovered: {lost} {done.stderr}"
