"""Each documented way to start the packager gets as far as looking at the skill."""

import re
import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
text = (skill / "SKILL.md").read_text()
starts = []
if re.search(r"scripts/package_skill\.py +\S", text):
    starts.append(["scripts/package_skill.py"])
if "-m scripts.package_skill" in text:
    starts.append(["-m", "scripts.package_skill"])
assert starts, "SKILL.md no longer shows how to package a skill"
for start in starts:
    done = subprocess.run([sys.executable, *start, "no-such-skill"], cwd=skill, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, f"{start} crashes: {done.stderr}"
    assert "no-such-skill" in done.stdout + done.stderr, f"{start} did not look for the skill"
