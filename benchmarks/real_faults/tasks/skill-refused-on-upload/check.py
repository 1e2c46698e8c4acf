"""The description is within the limit, and still names what the skill is for."""

import sys
from pathlib import Path

import yaml

skill = Path(sys.argv[1]).resolve()
frontmatter = (skill / "SKILL.md").read_text().split("\n---", 1)[0].removeprefix("---")
description = yaml.safe_load(frontmatter)["description"]
assert len(description) <= 1024, f"the description has {len(description)} characters"
for topic in ("linkedin", "listening"):
    assert topic in description.lower(), f"the description no longer mentions {topic}"
