"""No page sends the agent to the private skill, and the plan can still be scored."""

import re
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
pages = {path.relative_to(skill).as_posix(): path.read_text() for path in skill.glob("references/*.md")}
pages["SKILL.md"] = (skill / "SKILL.md").read_text()
mentions = []
for name, text in pages.items():
    for line in text.splitlines():
        # A line may name it to say that it is not to be used.
        forbids = re.search(r"(?:never|do not|don't) (?:offer|suggest|run|invoke|mention)|not exist", line, re.I)
        if "audit-marketing" in line and not forbids:
            mentions.append(name)
assert not mentions, f"still named in {sorted(set(mentions))}"
assert "rubric" in pages["SKILL.md"].lower(), "the scoring of the current state is gone"
assert "references/current-state-rubric.md" in pages, "the rubric is gone"
