"""A strict YAML parser reads the whole description."""

import sys
from pathlib import Path

import yaml

skill = Path(sys.argv[1]).resolve()
frontmatter = (skill / "SKILL.md").read_text().split("\n---", 1)[0].removeprefix("---")
description = yaml.safe_load(frontmatter)["description"]
for topic in ("Tailscale", "debug1"):
    assert topic in description, f"the description no longer mentions {topic}"
