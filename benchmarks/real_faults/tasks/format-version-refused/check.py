"""A configuration can be created in format 2.19, and nonsense is still refused."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

skill = Path(sys.argv[1]).resolve()
command = [sys.executable, skill / "scripts/cf-init.py", "-Name", "Shop", "-FormatVersion"]
for version in ("2.19", "2.17"):
    done = subprocess.run([*command, version, "-OutputDir", version], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    written = ElementTree.parse(f"{version}/Configuration.xml").getroot().get("version")
    assert written == version, f"asked for {version}, and got {written}"

done = subprocess.run([*command, "banana", "-OutputDir", "bad"], capture_output=True)
assert done.returncode != 0, "a version that is no number is accepted"
