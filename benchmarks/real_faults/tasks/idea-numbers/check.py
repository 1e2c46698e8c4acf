"""The ideas are numbered in order, and their count and the references to them are right."""

import re
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
text = (skill / "SKILL.md").read_text()
ideas = re.findall(r"^### (\d+)\. (.*)", text, re.MULTILINE)
assert len(ideas) >= 139, "ideas are gone"
assert [int(number) for number, _ in ideas] == list(range(1, len(ideas) + 1)), "the numbers are not in order"
for stated in re.findall(r"(\d{3}) (?:proven )?marketing", text, re.IGNORECASE):
    assert int(stated) == len(ideas), f"{stated} ideas are promised, and there are {len(ideas)}"
titles = dict(ideas)
for number in re.findall(r"programmatic-seo.*#(\d+)", text):
    assert titles[number] == "Programmatic SEO", f"the reference to #{number} leads to {titles[number]}"
