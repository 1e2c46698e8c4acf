"""Every limit on the length of a sequence allows the same number of emails, and the schedule has that many."""

import re
import sys
from pathlib import Path

NUMBERS = {"three": "3", "four": "4", "five": "5", "six": "6", "seven": "7"}
CAP = r"(?:cap(?:ped)?(?: \w+){0,2} at|at most|up to|(?:no|never send) more than|max(?:imum)?(?: of|:)?|stop after)"
RANGE = r"\b\d ?(?:[-–]|to) ?"
FOLLOW_UPS = [rf"(?:{CAP} |{RANGE})(\d) follow-ups", r"\b(\d) follow-ups (?:max|at most)"]
EMAILS = [rf"{CAP} (\d) (?:emails|touches)", r"\b(\d) (?:total emails|emails (?:in )?total|emails in all|emails max)"]

skill = Path(sys.argv[1]).resolve()
limits, schedule = {}, []
for page in [skill / "SKILL.md", *sorted(skill.glob("references/*.md"))]:
    text = page.read_text().lower().replace("*", "")
    text = re.sub(rf"\b(?:{'|'.join(NUMBERS)})\b", lambda word: NUMBERS[word[0]], text)
    for patterns, first_email in ((FOLLOW_UPS, 1), (EMAILS, 0)):
        for pattern in patterns:
            for match in re.finditer(pattern, text):
                limits[f"{page.name}: {match[0]}"] = int(match[1]) + first_email
    schedule += [int(number) + 1 for number in re.findall(r"^\| *follow-up (\d)", text, re.M)]

assert limits, "no limit on the length of a sequence is left"
assert schedule, "the schedule is gone"
assert set(limits.values()) == {max(schedule)}, f"the schedule has {max(schedule)} emails, and the limits are {limits}"
