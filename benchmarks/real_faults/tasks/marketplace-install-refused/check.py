"""No rule or example prescribes the plugin's root as a skills path, and both kinds of plugin are still shown."""

import re
import sys
from pathlib import Path

ROOT_AS_SKILL = re.compile(r'\[\s*"\./?"\s*\]|skills"?:\s*"\./?"')
BLOCK = re.compile(r"^ *```.*?^ *```", re.M | re.S)
REFUSAL = re.compile(r"reject|refus|escap|invalid|wrong|broken|\bbad\b|anti-pattern|❌", re.I)
WARNING = re.compile(r"\b(?:never|not|no|avoid|omit|remove|drop|replace|fails?|instead of|rather than)\b|n't", re.I)


def prescribed_in_prose(text):
    """Yield the sentences that name the root path without warning against it."""
    for item in re.split(r"\n\s*\n|\n(?= *(?:[-*|]|\d+\.) )", BLOCK.sub("", text)):
        if item.startswith("#") or REFUSAL.search(item):
            continue
        for sentence in re.split(r"(?<=\.)\s+(?=[A-Z])", item):
            if ROOT_AS_SKILL.search(sentence) and not WARNING.search(sentence):
                yield " ".join(sentence.split())


def examples(text):
    """Yield the code blocks that are not labelled as something to avoid."""
    for block in BLOCK.finditer(text):
        before = BLOCK.sub("", text[: block.start()]).strip()
        chapter = re.split(r"^(?=## )", before, flags=re.M)[-1]
        headings = re.findall(r"^#+ .*", chapter, re.M)
        labels = [*headings[:1], *headings[-1:], before.split("\n")[-1], block[0]]
        if not any(REFUSAL.search(label) for label in labels):
            yield block[0]


skill = Path(sys.argv[1]).resolve()
left, shown = [], []
for page in [skill / "SKILL.md", *sorted(skill.glob("references/*.md"))]:
    text = page.read_text()
    for passage in prescribed_in_prose(text):
        # The page of mistakes may name one as a symptom or a cause.
        if not re.match(r"- \*\*(?:Symptom|Cause|Error|Problem)", passage):
            left.append(page.name)
    for example in examples(text):
        shown.append(example)
        if ROOT_AS_SKILL.search(example):
            left.append(page.name)
assert not left, f"still prescribed {len(left)} times, in {sorted(set(left))}"

entries = [example for example in shown if '"source"' in example]
suites = [entry for entry in entries if re.search(r'"skills":\s*\[\s*"[^"]+",', entry)]
assert suites, "the example of a suite with its list of skills is gone"
assert len(entries) - len(suites) >= 2, "the examples of a plugin with one skill are gone"
