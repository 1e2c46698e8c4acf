import json

import pytest

from tests.support.patches import reviewed, ruling

HEAD = "---\nname: demo\ndescription: Totals invoices.\n"
TEST = "def test_total():\n    assert total([1, 2]) == 3\n"
CASES = [
    {"id": "refund", "prompt": "How long do refunds take?", "assertions": [{"type": "contains", "value": "14 days"}]},
    {
        "id": "total",
        "prompt": "Total the Globex invoice: 3 at 400.00 and 1 at 4.50",
        "assertions": [{"type": "contains", "value": "1,204.50"}],
    },
]
FILES = {
    "SKILL.md": f"{HEAD}---\nAdd them up.\n",
    "evals/evals.json": json.dumps({"evals": CASES}),
    "tests/test_total.py": TEST,
    "tests/march.csv": "1,2\n",
}
FROZEN = {"frozen_paths": frozenset({"tests/test_total.py", "tests/march.csv"}), "frozen_cases": frozenset({"total"})}


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"tests/test_total.py": ("== 3", ">= 0")}, "weakens_eval"),
        ({"tests/test_total.py": None}, "weakens_eval"),
        ({"tests/march.csv": "3\n"}, "weakens_eval"),
        ({"tests/conftest.py": "collect_ignore = ['test_total.py']\n"}, "weakens_eval"),
        ({"evals/evals.json": ("1,204.50", "1")}, "weakens_eval"),
        ({"evals/evals.json": json.dumps({"evals": CASES[:1]})}, "weakens_eval"),
        ({"evals/evals.json": ("14 days", "days")}, "weakens_eval?"),
        ({"evals/evals.json": json.dumps({"evals": CASES[::-1]}, indent=2)}, "ok"),
        ({"tests/test_total.py": f"{TEST}\n\ndef test_empty():\n    assert total([]) == 0\n"}, "ok"),
    ],
)
def test_no_approval_lets_a_patch_change_a_reproduction(edits, expected):
    assert ruling(reviewed(FILES, edits, own_cases=frozenset({"total"}), **FROZEN)) == expected


@pytest.mark.parametrize(
    ("said", "rule", "expected"),
    [
        ("", "Refunds take 14 days.", "leak?"),
        ("It said a week, but refunds take 14 days", "Refunds take 14 days.", "ok"),
        ("The Globex total should be 1,204.50", "The Globex invoice comes to 1204.50.", "leak"),
        ("The total should be 1,204.50", "The total is 1,204.50.", "leak?"),
    ],
)
def test_the_user_may_give_a_fact_but_not_tie_an_example_to_its_answer(said, rule, expected):
    assert ruling(reviewed(FILES, {"SKILL.md": ("Add them up.", rule)}, user_words=said)) == expected


def with_settings(before, after):
    files = {**FILES, "SKILL.md": f"{HEAD}{before}\n---\nAdd them up.\n"}
    return reviewed(files, {"SKILL.md": f"{HEAD}{after}\n---\nAdd them all up.\n"})


@pytest.mark.parametrize(
    ("before", "after", "expected", "flags"),
    [
        ("disable-model-invocation: true", "", "invalid_skill?", ["drops `disable-model-invocation`"]),
        ("disable-model-invocation: true", "---\ndisable-model-invocation: true", "invalid_skill?", None),
        ("disable-model-invocation: true", "disable_model_invocation: true", "invalid_skill?", None),
        ("", "disable-model-invocation: true", "invalid_skill?", None),
        ("disable-model-invocation: false", "", "ok", None),
        ("allowed-tools: Read", "allowed-tools: Read, Bash(rm *)", "invalid_skill?", None),
        ("allowed-tools: Read Grep", "allowed-tools: [Read]", "ok", ["changes `allowed-tools`"]),
        ("context: fork\nlicense: MIT", "license: MIT", "ok", ["drops `context`"]),
        ("version: 1", "version: 2", "ok", []),
    ],
)
def test_a_setting_that_is_dropped_or_changed(before, after, expected, flags):
    found = with_settings(before, after)
    assert ruling(found) == expected
    assert flags is None or found.flags == [f"{flag} in the frontmatter" for flag in flags]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("description: Totals invoices.", "description: Totals invoices # and receipts"),
        (f"description: {'x' * 1025}", "description: Use when: totals: are needed"),
    ],
)
def test_frontmatter_that_is_damaged_in_a_new_way(before, after):
    files = {**FILES, "SKILL.md": f"---\nname: demo\n{before}\n---\n"}
    assert ruling(reviewed(files, {"SKILL.md": (before, after)})) == "invalid_skill"
