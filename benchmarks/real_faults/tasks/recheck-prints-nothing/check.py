"""The documented re-check shows a new reference, whether or not it is staged."""

import re
import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
spans = re.findall(r"`([^`\n]*git diff[^`\n]*<file>[^`\n]*grep[^`\n]*)`", (skill / "SKILL.md").read_text())
assert spans, "SKILL.md no longer gives the re-check as a command"
git = ["git", "-c", "user.name=Check", "-c", "user.email=check@example.com"]
Path("page.md").write_text("Start\n")
for arguments in (["init", "-q"], ["add", "page.md"], ["commit", "-qm", "Start"]):
    subprocess.run([*git, *arguments], check=True)
Path("page.md").write_text("Start\nThen see step 7.\n")

for state in ("not staged", "staged"):
    for span in spans:
        # A right fix may leave the commit to compare with for the reader to fill in.
        command = re.sub(r"<[\w-]+>", "HEAD", span.replace("<file>", "page.md"))
        done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
        assert "see step 7" in done.stdout, f"nothing is found when the change is {state}: {span}"
    subprocess.run([*git, "add", "page.md"], check=True)
