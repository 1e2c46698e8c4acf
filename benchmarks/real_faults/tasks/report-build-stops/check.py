"""Every command leads to the shared script in the folder that really holds it."""

import re
import sys
from fnmatch import fnmatch
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
text = "\n".join(page.read_text() for page in sorted(skill.rglob("*.md"))).replace("\\", "/")
code = "\n".join(re.findall(r"^ *```.*?^ *```", text, re.M | re.S))
code = "\n".join(line for line in code.splitlines() if not line.lstrip().startswith("#"))
# Where the collection is installed is left open, so only the last three parts of a path count.
SCRIPT_PATH = re.compile(r"([\w*-]+)/scripts/([\w-]+)\.(?:ps1|py)")


def is_shared_script(folder, script):
    return fnmatch("1c-epf-build", folder) and script == "epf-build"


wrong = [path[0] for path in SCRIPT_PATH.finditer(code) if not is_shared_script(*path.groups())]
assert not wrong, f"there is no such script: {wrong}"
# A command may also hold a placeholder or a variable, whose value the text gives.
assert "1c-epf-build" in text or SCRIPT_PATH.search(code), "nothing says where the script is"
assert "epf-build.ps1" in text or "epf-build.py" in text, "the script is no longer named"
assert not re.search(r"-File +[\"']?(?:\./)?(?:scripts/)?epf-build", code), "the script is not in this skill"
for option in ("-SourceFile", "-OutputFile", "-InfoBasePath", "-InfoBaseServer"):
    assert option in code, f"no command shows {option} any more"
