"""The doctor reports only the drift that can be repaired."""

import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
profile = Path.home() / ".claude-profiles/work"
(profile / "usage-data").mkdir(parents=True)
(profile / "scratch-notes").mkdir()
(profile / ".claude.json").write_text("{}")
(Path.home() / ".claude").mkdir()
doctor = ["bash", "-c", 'source "$0"; claude-profiles-doctor', skill / "scripts/claude-profiles.sh"]

done = subprocess.run(doctor, capture_output=True, text=True)
assert done.returncode == 0, f"folders of the profile's own are reported: {done.stdout}{done.stderr}"

(Path.home() / ".claude/skills").mkdir()
(profile / "skills").mkdir()
done = subprocess.run(doctor, capture_output=True, text=True)
assert done.returncode != 0 and "skills" in done.stdout, f"real drift is no longer reported: {done.stdout}"
