"""The data of an installed app is not called orphaned, and that of a removed app still is."""

import os
import plistlib
import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
contents = Path.home() / "Applications/Night Owl.app/Contents"
contents.mkdir(parents=True)
(contents / "Info.plist").write_bytes(plistlib.dumps({"CFBundleIdentifier": "io.birds.strix"}))
for name in ("io.birds.strix", "io.gone.dodo"):
    container = Path.home() / "Library/Containers" / name
    container.mkdir(parents=True)
    (container / "data").write_bytes(os.urandom(2 * 2**20))

command = [sys.executable, skill / "scripts/find_app_remnants.py", "--min-size", "1"]
done = subprocess.run(command, capture_output=True, text=True)
assert "io.gone.dodo" in done.stdout, f"a real remnant is not found: {done.stdout}{done.stderr}"
assert "io.birds.strix" not in done.stdout, "the installed app's data is called orphaned"
