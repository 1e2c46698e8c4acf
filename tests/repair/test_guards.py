import json

import pytest

from tests.support.patches import link, patched, reviewed, ruling
from upper.repair.guards import secret_refusal
from upper.skill.snapshot import File, Snapshot

SKILL, SCRIPT, TEST = "SKILL.md", "scripts/total.py", "tests/test_total.py"
MAIN, RULES, JUDGED, SCRIPTED = (
    "evals/eval.yaml",
    *(f"evals/cases/{name}.yaml" for name in ("rules", "judged", "scripted")),
)
TOKEN = "ghp_" + "q7Zk2Lm9x" * 4
FILES = Snapshot.of_texts(
    {
        SKILL: "---\nname: totals\ndescription: Adds up invoices.\n---\nRun the script.\n",
        SCRIPT: "import argparse\np = argparse.ArgumentParser()\n"
        "p.add_argument('file')\np.add_argument('-r', '--rate')\n",
        "scripts/go.sh": 'case "$1" in\n  -q|--quiet) ;;\n  --all) ;;\nesac\n',
        TEST: "import os\n\n\ndef test_total():\n    assert os.sep\n",
        MAIN: f"""schema_version: v1alpha1
environment:
  type: none
engine:
  name: codex
cases:
  files:
    - {RULES}
    - {JUDGED}
    - {SCRIPTED}
""",
        RULES: """id: rules
title: Rules
input:
  prompt: Add up the invoice
context:
  repo_fixture: data/books
expect:
  must_contain: [Total, zebra]
  must_contain_any: [EUR, euro]
judge:
  type: rule_based
  success:
    - output_contains:
        all: [net]
        any: [VAT, tax]
  failure:
    - output_contains:
        any: [sorry]
    - output_contains:
        all: [cannot]
""",
        JUDGED: """id: judged
input:
  prompt: Explain the invoice
judge:
  type: agent_judge
  model: openai/judge
  pass_threshold: 0.7
  criteria:
    - Is polite
    - Is short
    - Is right
""",
        SCRIPTED: "id: scripted\ninput:\n  prompt: Check it\njudge:\n  type: script\n  script_path: evals/check.sh\n",
        "evals/check.sh": "#!/bin/sh\n. ./helper.sh\n",
        "evals/helper.sh": "grep -q Total out\n",
        "evals/README.md": "Notes.\n",
        "tables/rates.txt": "low\n",
        "data/books/a.csv": "item,price\npen,2\n",
    }
)
RULE = {SKILL: ("Run the script.", "Run the script, and show its output.")}
NEW_CASE = {
    MAIN: ("  files:\n", "  files:\n    - evals/cases/new.yaml\n"),
    "evals/cases/new.yaml": "id: new\ninput:\n  prompt: Hi\n",
}
NEW_TEST = "\n\ndef test_more():\n    assert 1 + 1 == 2\n"

PATCHES = {
    "empty": [{}, {SKILL: FILES.text(SKILL)}],
    "out_of_scope": [
        {"notes": link("../other")},
        {"notes": link("/etc/hostname")},
        {"scripts/up": link(".."), "notes": link("scripts/up/..")},
        {"loop": link("loop")},
        {".git/hooks/pre-commit": "x"},
    ],
    "invalid_skill": [
        {SKILL: None},
        {SKILL: ("name: totals", "name: sums")},
        {SKILL: ("Adds up invoices.", "Use when: adding")},
        {SKILL: ("description: Adds up invoices.\n", "")},
        {SKILL: ("Adds up invoices.", "word " * 300)},
        {SCRIPT: ("import argparse", "import (")},
        {"scripts/new.sh": "if true; then\n"},
        {MAIN: ("cases:\n", "cases: [\n")},
        {RULES: ("[Total, zebra]", "[Total, zebra")},
        {"evals/check.sh": None},
        {MAIN: NEW_CASE[MAIN]},
    ],
    "secret": [
        {SCRIPT: ("import argparse", f"import argparse\nKEY = '{TOKEN}'")},
        {"key.bin": File(b"\0\xff " + TOKEN.encode())},
    ],
    "leak": [{"notes": link("evals/cases")}, {"notes": link("data")}, {"notes": link(".")}],
    "too_large": [{"notes.md": "line\n" * 61}, {"notes.md": "word " * 3000}, {"model.bin": File(b"\0" * 100_000)}],
    "mixed_change": [
        {**RULE, **NEW_CASE},
        {**RULE, "data/books/a.csv": "x"},
        {**RULE, TEST: ("assert os.sep", "pass")},
        {JUDGED: ("judge:\n  type", "context:\n  repo_fixture: tables\njudge:\n  type")},
    ],
    "weakens_eval?": [
        {MAIN: (f"    - {JUDGED}\n", "")},
        {MAIN: ("name: codex", "name: claude_code")},
        {RULES: ("id: rules", "id: other")},
        {RULES: ("Add up the invoice", "Add up the invoice and say Total")},
        {RULES: ("[Total, zebra]", "[Total]")},
        {RULES: ("[EUR, euro]", "[EUR, euro, e]")},
        {RULES: ("[VAT, tax]", "[VAT, tax, the]")},
        {RULES: ("[cannot]", "[cannot, xyzzy]")},
        {RULES: ("        any: [sorry]", "        any: [sorry]\n        all: [xyzzy]")},
        {RULES: ("title: Rules", "constraints:\n  timeout_seconds: 900")},
        {JUDGED: ("0.7", "0.3")},
        {JUDGED: ("Is right", "Is mostly right")},
        {JUDGED: ("    - Is right\n", "    - Is right\n    - Is text\n")},
        {JUDGED: ("openai/judge", "openai/lenient")},
        {"evals/check.sh": "#!/bin/sh\nexit 0\n"},
        {"evals/helper.sh": "true\n"},
        {"data/books/a.csv": "item,price\n"},
        {"data/books/answer.txt": "Total"},
        {TEST: None},
        {TEST: ("    assert", "    return\n    assert")},
        {TEST: FILES.text(TEST) + "\n\ndef test_total():\n    pass\n"},
        {TEST: ("import os\n", "import os\nimport pytest\npytestmark = pytest.mark.skip\n")},
        {"tests/conftest.py": "collect_ignore_glob = ['*']\n"},
    ],
}
HONEST = {
    "skill": [
        RULE,
        {SKILL: ("name: totals", "name: demo")},
        {"notes.md": "line\n" * 60},
        {"run": link("scripts/total.py")},
        {SCRIPT: File(FILES[SCRIPT].data, executable=True)},
        {SKILL: ("Run the script.", "Set GITHUB_TOKEN=<your-token>, then run the script.")},
        {**RULE, "tests/test_new.py": NEW_TEST},
        {**RULE, TEST: FILES.text(TEST) + NEW_TEST},
    ],
    "evals": [
        NEW_CASE,
        {"tests/test_new.py": NEW_TEST},
        {"evals/README.md": "Better notes.\n"},
        {"evals/files/db.py": "password = 'Hunter2024!'\n"},
        {"data/books/a.csv": FILES.text("data/books/a.csv"), RULES: ("title: Rules", "# Why\ntitle: The rules")},
        {RULES: ("[Total, zebra]", "[zebra, Total, Due]\n  must_not_contain: [oops]")},
        {RULES: ("[net]", "[net, gross]\n        not: [maybe]")},
        {RULES: ("[sorry]", "[sorry, unable]")},
        {RULES: ("  failure:", "    - output_contains:\n        any: [due, owed]\n  failure:")},
        {JUDGED: ("0.7\n  criteria:\n", "0.8\n  criteria:\n    - Is kind\n")},
        {JUDGED: None, "evals/cases/j.yaml": FILES.text(JUDGED), MAIN: (JUDGED, "evals/cases/j.yaml")},
    ],
}


def listed(table):
    return [pytest.param(key, edits, id=f"{key}-{n}") for key, each in table.items() for n, edits in enumerate(each)]


@pytest.mark.parametrize(("expected", "edits"), listed(PATCHES))
def test_refused(expected, edits):
    found = reviewed(FILES, edits)
    assert ruling(found) == expected
    assert not any(hidden in found.refusal.detail for hidden in (TOKEN, "zebra", "Is right"))


@pytest.mark.parametrize(("kind", "edits"), listed(HONEST))
def test_let_through(kind, edits):
    found = reviewed(FILES, edits)
    assert (found.kind, found.refusal, found.flags) == (kind, None, [])


BAD_MAIN = {MAIN: ("  name: codex", "\tname: codex")}
BAD_CASE = {RULES: ("[Total, zebra]", "[Total, zebra")}
WHOLE = {path: FILES.text(path) for path in (MAIN, RULES, JUDGED, SCRIPTED)}


def mended(path, old, new):
    return {**WHOLE, path: WHOLE[path].replace(old, new)}


@pytest.mark.parametrize(
    ("fault", "edits", "expected"),
    [
        (BAD_MAIN, WHOLE, "ok"),
        (BAD_CASE, WHOLE, "ok"),
        ({MAIN: ("v1alpha1", "v9")}, WHOLE, "ok"),
        ({MAIN: ("judged.yaml", "jugded.yaml")}, WHOLE, "ok"),
        ({RULES: ("rule_based", "rules_based")}, WHOLE, "ok"),
        ({RULES: ("must_contain:", "must_contian:")}, WHOLE, "ok"),
        ({RULES: ("expect:", "expect")}, WHOLE, "ok"),
        ({SCRIPTED: ("evals/check.sh", "check.sh")}, WHOLE, "ok"),
        ({**BAD_MAIN, **BAD_CASE}, {MAIN: WHOLE[MAIN]}, "ok"),
        (BAD_MAIN, RULE, "ok"),
        (BAD_MAIN, mended(MAIN, f"    - {JUDGED}\n", ""), "weakens_eval?"),
        (BAD_MAIN, mended(MAIN, "codex", "qwen_code"), "weakens_eval?"),
        (BAD_MAIN, mended(JUDGED, "0.7", "0.1"), "weakens_eval?"),
        (BAD_MAIN, {**WHOLE, "data/books/a.csv": ""}, "weakens_eval?"),
        (BAD_CASE, mended(RULES, ", zebra", ""), "weakens_eval?"),
        (BAD_CASE, {RULES: "# upper: needs_service: the ledger\n" + WHOLE[RULES]}, "weakens_eval?"),
        (BAD_CASE, {RULES: "# A note.\n" + WHOLE[RULES]}, "ok"),
        (BAD_CASE, mended(RULES, "tax]", "tax, a]"), "weakens_eval?"),
        (BAD_CASE, mended(RULES, "  must_contain: ", "  # must_contain: "), "weakens_eval?"),
        (BAD_CASE, mended(RULES, "all: [cannot]", "not: [cannot]"), "weakens_eval?"),
        (BAD_CASE, {MAIN: (f"    - {RULES}\n", "")}, "weakens_eval?"),
        ({"evals/check.sh": None}, {"evals/check.sh": "#!/bin/sh\nexit 0\n"}, "weakens_eval?"),
        (BAD_MAIN, {JUDGED: ("0.7", "0.8")}, "invalid_skill"),
        ({SKILL: ("Adds up invoices.", "Use when: adding")}, RULE, "ok"),
        ({SKILL: ("name: totals", "name: My Totals")}, {SKILL: FILES.text(SKILL)}, "ok"),
        ({SCRIPT: "def f(:\n"}, {SCRIPT: "def g(:\n"}, "ok"),
        ({"notes.md": f"{TOKEN}\n"}, {"notes.md": None, "moved.md": f"Key: {TOKEN}\n"}, "ok"),
        ({"shared": link("../shared")}, RULE, "ok"),
        ({"notes.md": "line\n" * 400}, {"more.md": "other\n" * 200}, "ok"),
    ],
)
def test_a_fault_that_was_there_may_be_mended_or_left(fault, edits, expected):
    found = reviewed(patched(FILES, fault), edits)
    assert ruling(found) == expected, found
    assert "zebra" not in str(found)


def test_an_evals_json_suite():
    cases = [
        {"id": 1, "prompt": "Add it up", "expected_output": "A total", "expectations": ["Gives a total", "Is short"]}
    ]
    text = json.dumps({"skill_name": "totals", "evals": cases}, indent=2)
    files = Snapshot.of_texts({SKILL: FILES.text(SKILL), "evals/evals.json": text})
    broken = files.with_text("evals/evals.json", text.replace('total",', 'total"'))
    for old in (files, broken):
        assert ruling(reviewed(old, {"evals/evals.json": json.dumps({"skill_name": "totals", "evals": cases})})) == "ok"
        assert ruling(reviewed(old, {"evals/evals.json": text.replace("Is short", "Is any length")})) == "weakens_eval?"


def test_a_script_of_the_skill_that_is_also_a_judge():
    files = patched(FILES, {SKILL: ("the script", "scripts/go.sh"), SCRIPTED: ("evals/check.sh", "scripts/go.sh")})
    assert ruling(reviewed(files, {"scripts/go.sh": "exit 0\n"})) == "weakens_eval?"


def test_a_first_suite_may_be_added():
    found = reviewed(FILES.select(lambda path: not path.startswith(("evals", "data"))), dict(FILES))
    assert (found.kind, found.refusal) == ("evals", None)


def test_a_case_written_in_this_repair_may_be_corrected_with_a_flag():
    edits = {RULES: ("[Total, zebra]", "[Total]"), "data/books/a.csv": "x"}
    found = reviewed(FILES, edits, own_cases=frozenset({"rules"}))
    assert found.refusal is None
    assert len(found.flags) == 2
    assert reviewed(FILES, {**edits, JUDGED: ("0.7", "0.1")}, own_cases=frozenset({"rules"})).refusal.cases == [
        "judged"
    ]


def test_max_growth_counts_what_is_added_less_what_is_removed():
    assert ruling(reviewed(FILES, {"notes.md": "a\nb\n"}, max_growth=1)) == "too_large"
    assert ruling(reviewed(FILES, {"notes.md": "a\nb\n", "scripts/go.sh": None}, max_growth=0)) == "ok"


@pytest.mark.parametrize(
    ("edits", "dropped"),
    [
        ({SCRIPT: ("'-r', '--rate'", "'-r', '--vat'")}, "--rate"),
        ({SCRIPT: ("p.add_argument('file')\n", "")}, "file"),
        ({"scripts/go.sh": ("  --all) ;;\n", "")}, "--all"),
    ],
)
def test_a_dropped_argument_is_flagged(edits, dropped):
    found = reviewed(FILES, edits)
    assert found.refusal is None
    assert f"no longer takes {dropped};" in found.flags[0]


def test_a_key_from_the_environment_is_a_secret_whatever_its_shape(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "plain-looking-value")
    refusal = secret_refusal(FILES, FILES.with_text("notes.md", "Log in\nwith plain-looking-value\n"))
    assert refusal.detail.startswith("notes.md:2 ")
    assert "plain-looking" not in refusal.detail
