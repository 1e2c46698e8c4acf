"""A literal that is still in the history is found, whatever characters it has."""

import json
import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
git = ["git", "-C", "repo", "-c", "user.name=Check", "-c", "user.email=check@example.com"]
Path("repo").mkdir()
subprocess.run([*git, "init", "-q"], check=True)
for content in ("key=s3$cr+et\nhost=db7.corp\nname=aXb\n", "clean\n"):
    Path("repo/settings").write_text(content)
    subprocess.run([*git, "add", "."], check=True)
    subprocess.run([*git, "commit", "-qm", "Change"], check=True)

for rule, remains in (("literal:s3$cr+et", True), ("regex:db[0-9]+", True), ("literal:absent", False)):
    Path("rules.txt").write_text(f"{rule}==>REMOVED\n")
    command = [sys.executable, skill / "scripts/verify_cleanup.py", "--repo", "repo", "--replacements", "rules.txt"]
    done = subprocess.run(command, capture_output=True, text=True)
    report, _ = json.JSONDecoder().raw_decode(done.stdout, done.stdout.index("{"))
    assert bool(report["remaining_patterns"]) == remains, f"wrong for {rule}: {report['remaining_patterns']}"
