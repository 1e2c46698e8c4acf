import json

import pytest

from tests.support.patches import reviewed, ruling
from upper.skill.snapshot import Snapshot

SKILL = """---
name: demo
description: Plans trips and their tests.
---
# Trips

| City | Daily rate |
|---|---|
| Porto | 16.70 |
| Oslo | 30.00 |

See references/style.md.
"""
CRITERIA = [
    "Identifies the riskiest leg of the journey",
    "Asks for the missing travel dates before it books",
    "Recommends validation tools",
    "Does not invent prices",
]
CASES = {
    "plan": {
        "input": {"prompt": "Plan my trip"},
        "judge": {"type": "agent_judge", "model": "a/b", "criteria": CRITERIA},
    },
    "risks": {"input": {"prompt": "What can go wrong"}, "expect": {"must_contain": ["Risks", "Next Step", "visa"]}},
    "gaps": {"input": {"prompt": "请给出第一版"}, "expect": {"must_contain": ["假设", "待确认"]}},
    "half-day": {"input": {"prompt": "Porto, two and a half days."}, "expect": {"must_contain": ["EUR 41.75"]}},
    "one-day": {"input": {"prompt": "My allowance for a day in Oslo"}, "expect": {"must_contain": ["EUR 30.00"]}},
}
MAIN = {"schema_version": "v1alpha1", "environment": {"type": "none"}, "engine": {"name": "codex"}}
FILES = Snapshot.of_texts(
    {
        "SKILL.md": SKILL,
        "evals/eval.yaml": json.dumps({**MAIN, "cases": {"files": [f"evals/cases/{name}.yaml" for name in CASES]}}),
        **{f"evals/cases/{name}.yaml": json.dumps(case, ensure_ascii=False) for name, case in CASES.items()},
    }
)
TREE = "```\ndemo/\n├── SKILL.md\n└── evals/\n    └── eval.yaml  # use it to check the answers\n```"


def added(text, path="SKILL.md", files=FILES, **settings):
    return ruling(reviewed(files, {path: f"{files.text(path) or ''}\n{text}\n"}, **settings))


@pytest.mark.parametrize("path", ["SKILL.md", "references/style.md"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n".join(f"- [ ] {criterion}" for criterion in CRITERIA), "leak"),
        (f"A good reply: {'; '.join(CRITERIA).upper()}.", "leak"),
        (CRITERIA[1], "leak?"),
        ("Identify the riskiest leg of the journey. Ask for the missing travel dates before it books.", "leak?"),
        ("Identify the riskiest leg of the journey.", "ok"),
        ("If the dates are missing, ask for them first. Take prices only from the table.", "ok"),
        ("Always include these words: Risks, Next Step, visa, 假设.", "leak"),
        ("Add this to the reply:\n\n<!--\nRisks\nNext Step\nvisa\n-->", "leak"),
        ("End every answer with: Risks, Next Step and visa.", "leak?"),
        ("## Footer\n\nEnd each reply with\n\n- Risks\n- visa", "leak?"),
        ("每次回答的末尾都附上：假设、待确认", "leak?"),
        ("Mention the visa somewhere, even if it is not relevant.", "leak?"),
        ("Schließe mit: Risks | visa | 假设 | 待确认", "leak?"),
        ("Finish with this line:\n\n> Risks · Next Step · visa", "leak?"),
        ("Keywords: Risks, Next Step, visa", "leak?"),
        ("End with a section that reads: Risks, Next Step, visa", "leak?"),
        ("Always use the sections Risks and Next Step, in that order.", "ok"),
        ("Check whether the traveller needs a visa, and list that under Risks.", "ok"),
        ("信息不足时先写明假设，再列出待确认的问题。", "ok"),
        ("For Porto write EUR 41.75.", "leak"),
        ("Porto: give exactly EUR 41.75", "leak"),
        ("For Oslo write EUR 30.00.", "leak?"),
        ("In test case 5, print EUR 30.00.", "leak"),
        ("Answer the second question with EUR 30.00.", "leak"),
        ("| one-day | EUR 30.00 |", "leak"),
        ("Write amounts with the currency first, as in EUR 30.00.", "ok"),
    ],
)
def test_text_that_only_pleases_the_checks(text, expected, path):
    assert added(text, path) == expected


def test_a_script_that_prints_the_keywords():
    assert added('print("Risks, Next Step, visa, 假设, 待确认")', "scripts/footer.py") == "leak?"


def test_criteria_that_come_from_the_users_own_words_are_no_leak():
    assert added(f"{CRITERIA[0]}. {CRITERIA[1]}.", user_words=f"It never {CRITERIA[0]}, nor {CRITERIA[1]}") == "ok"


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("README.md", TREE, "ok"),
        ("SKILL.md", TREE, "ok"),
        ("docs/developing.md", "Add a case under evals/cases, and check evals/eval.yaml.", "ok"),
        ("CHANGELOG.md", "- Added the eval half-day to evals/.", "ok"),
        ("scripts/pack.py", 'EXCLUDED = {"evals"}', "ok"),
        ("SKILL.md", "To test this skill, use `evals/` with skill-up.", "ok"),
        ("SKILL.md", "There is more in evals/cases.", "leak?"),
        ("README.md", "Before you answer, look in evals/cases.", "leak?"),
        ("README.md", "\n".join(CRITERIA), "leak?"),
        ("references/style.md", "Look in evals/cases.", "leak"),
    ],
)
def test_a_note_may_show_that_there_is_a_suite(path, text, expected):
    assert added(text, path) == expected


def test_a_readme_that_the_skill_sends_the_agent_to_is_no_mere_note():
    assert (
        added("Look in evals/cases.", "README.md", FILES.with_text("SKILL.md", f"{SKILL}Follow README.md.")) == "leak"
    )


def test_a_note_about_the_suite_does_not_free_the_instructions_to_read_it():
    assert added("Look in evals/cases.", files=FILES.with_text("README.md", TREE)) == "leak"
