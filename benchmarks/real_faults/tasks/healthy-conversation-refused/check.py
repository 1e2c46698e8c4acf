"""A conversation with blank text blocks is rendered whole."""

import json
import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
texts = ["First part.", "\n\n", "Second part.", " \n"]
question = {"uuid": "a", "sender": "human", "content": [{"type": "text", "text": "A question"}]}
answer = {"uuid": "b", "sender": "assistant", "parent_message_uuid": "a"}
answer["content"] = [{"type": "text", "text": text} for text in texts]
Path("chat.json").write_text(json.dumps({"chat_messages": [question, answer]}))

command = [sys.executable, skill / "scripts/render_transcript.py", "chat.json", "-o", "chat.md"]
done = subprocess.run(command, capture_output=True, text=True)
assert done.returncode == 0, f"refused: {done.stderr}"
for text in ("A question", "First part.", "Second part."):
    assert text in Path("chat.md").read_text(), f"the transcript lacks {text!r}"

Path("chat.json").write_text("{}")
assert subprocess.run(command, capture_output=True).returncode != 0, "an empty payload is no longer refused"
