import shutil
import subprocess
import sys

import pytest

from tests.support.files import write_files
from tests.support.skills import write_skill
from upper.evaluate.options import TrialOptions
from upper.evaluate.script_test_files import is_script_test
from upper.evaluate.script_tests import run_script_tests
from upper.evaluate.subject import load_subject
from upper.skill.snapshot import Snapshot

UNITTEST = '''
    import unittest
    from scripts.total import total

    class Totals(unittest.TestCase):
        def test_empty(self):
            """Nothing adds up to nothing."""
            self.assertEqual(total([]), 0)

        def test_two(self):
            self.assertEqual(total([1, 2]), 3)

        @unittest.skip("later")
        def test_skipped(self): ...
'''
PYTHON = {"scripts/total.py": "def total(items): return len(items)", "tests/test_total.py": UNITTEST}
NODE = """
    const test = require('node:test'), assert = require('node:assert');
    test('empty', () => {});
    test('two', () => assert.equal(2, 3));
"""


def trial_for(tmp_path, files):
    return run_script_tests(load_subject(write_skill(tmp_path / "s", files=files)), TrialOptions())


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        *((path, True) for path in ("tests/data.csv", "scripts/test_a.py", "a_test.py", "a.test.mjs", "conftest.py")),
        *((path, False) for path in ("scripts/latest.py", "evals/test_a.py", "assets/tests/test_a.py", "SKILL.md")),
    ],
)
def test_which_files_are_tests(path, is_test):
    assert is_script_test(path, Snapshot()) is is_test


def test_a_skill_without_tests_has_no_trial(tmp_path):
    files = {"scripts/test_connection.py": "raise SystemExit(1)", "package.json": '{"scripts": {}}'}
    assert trial_for(tmp_path, files) is None


@pytest.mark.parametrize("has_pytest", [True, False])
def test_python_tests_give_one_check_each(tmp_path, monkeypatch, has_pytest):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    if not has_pytest:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
        monkeypatch.setenv("PATH", str(tmp_path / "bare" / "bin"), prepend=":")
    trial = trial_for(tmp_path, PYTHON)
    by_name = {check.text.split("::")[1].split()[0]: check for check in trial.checks if "::" in check.text}
    assert (trial.case_id, trial.status) == ("script-tests", "FAIL")
    assert {name: check.passed for name, check in by_name.items()} == {
        "test_empty": True,
        "test_two": False,
        "test_skipped": None,
    }
    assert "2 != 3" in by_name["test_two"].evidence


@pytest.mark.parametrize(("total", "status"), [(2, "PASS"), (3, "FAIL")])
def test_a_file_of_plain_asserts_is_one_check_and_a_helper_is_none(tmp_path, total, status):
    files = {
        "tests/test_total.py": f"from scripts.total import total\nassert total([1, 2]) == {total}\n",
        "tests/test_helpers.py": '"""Shared."""\nfrom . import data\ndef same(a, b): assert a == b\n',
    }
    trial = trial_for(tmp_path, PYTHON | files)
    (check,) = trial.checks
    assert (trial.status, check.text) == (status, "tests/test_total.py passes")
    assert ("AssertionError" in check.evidence) is (status == "FAIL")


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_node_tests_give_one_check_each(tmp_path):
    trial = trial_for(tmp_path, {"scripts/a.test.js": NODE})
    assert [check.passed for check in trial.checks] == [True, False, False]
    assert "2 == 3" in trial.checks[1].evidence


def test_npm_test_runs_without_the_users_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "0123456789")
    npm = write_files(tmp_path / "bin", {"npm": '#!/bin/sh\ntest "$1" = test && test -z "$SHOP_TOKEN"\n'})
    monkeypatch.setenv("PATH", str(npm), prepend=":")
    trial = trial_for(tmp_path, {"package.json": '{"scripts": {"test": "jest"}}'})
    assert (trial.status, [check.text for check in trial.checks]) == ("PASS", ["npm test passes"])
