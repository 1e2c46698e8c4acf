"""Linked documents, pictures and whiteboards are listed, in the HTML form and in the older one."""

import json
import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
Path("body.html").write_text(
    '<p>See <cite doc-id="LinkedDoc77" file-type="docx" title="Budget" type="doc"></cite></p>\n'
    '<img alt="Floor plan" src="Picture88"/>\n'
    '<whiteboard token="Board99"></whiteboard>\n'
    '<mention-doc token="OldStyle66" type="wiki">Notes</mention-doc>\n'
)
command = [sys.executable, skill / "scripts/feishu_extract_refs.py", "body.html"]
done = subprocess.run(command, capture_output=True, text=True)
assert done.returncode == 0, done.stderr
listed = {reference["ref"] for reference in json.loads(done.stdout)}
missed = {"LinkedDoc77", "Picture88", "Board99", "OldStyle66"} - listed
assert not missed, f"not listed: {sorted(missed)}"
