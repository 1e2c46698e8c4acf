"""Each documented command finds the script, wherever the skill is installed."""

import os
import re
import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
Path("packed.xml").write_text('<file path="src/a.txt">\nhello\n</file>\n')
scripts = set(re.findall(r"python3? +(\S*unmix_repomix\.py\"?)", (skill / "SKILL.md").read_text()))
assert scripts, "SKILL.md no longer shows how to run the script"
for number, script in enumerate(scripts):
    # An agent puts the skill's folder for a placeholder or a variable.
    path = re.sub(r"^(?:<[^>]*>|\$?\{[^}]*\}|\$(?!HOME)\w+|/path/to(?:/[\w-]+)?)(?=/scripts)", ".", script.strip("\"'"))
    output = Path(f"out-{number}").resolve()
    command = [sys.executable, os.path.expanduser(path), Path("packed.xml").resolve(), output]
    done = subprocess.run(command, cwd=skill, capture_output=True, text=True)
    assert (output / "src/a.txt").is_file(), f"{script} extracted nothing: {done.stderr}"
