import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.faulty import COMPLAINT, FILES, MARCH, code_of, write_faulty_skill
from tests.support.files import write_files
from upper.evaluate.confinement import _wheels_of
from upper.evaluate.faults import TrialFault
from upper.evaluate.options import TrialOptions
from upper.evaluate.script_test_files import mark_of, with_mark
from upper.evaluate.script_tests import run_script_tests
from upper.evaluate.subject import load_subject_or_bare
from upper.findings.basis import Basis, NoBasis, verify_basis
from upper.findings.complaint import read_complaint
from upper.findings.reproduction import Unsound
from upper.findings.script_check import show_failure
from upper.findings.style import style_of
from upper.repair.guards import Change
from upper.repair.guards.leak import leak_refusal
from upper.skill.snapshot import Snapshot
from upper.system.errors import UpperError
from upper.system.sandbox import can_confine

EMPTY = 'open("e.csv", "w").write("item,price")\n'
CRASH = "AssertionError: 'Traceback (most recent call last): IndexError: list index out of range' != '0.00'"


def subject_with(tmp_path, code, path="tests/test_new.py", mark="generated"):
    return load_subject_or_bare(write_faulty_skill(tmp_path / "invoice", {path: with_mark(path, code, mark).encode()}))


@pytest.mark.parametrize(
    ("body", "suspect", "refusal"),
    [
        ("self.assertTrue(run('scripts/rows.py', 'SKILL.md'))", "scripts/rows.py", "passes on the skill"),
        ("self.assertEqual(rn('scripts/total.py'), '0')", "scripts/total.py", "own code raised NameError"),
        ("self.assertEqual(run('script/total.py'), '0')", "scripts/total.py", "does not look at it"),
        ("self.assertEqual(run('scripts/count.py', 'x'), '2')", "SKILL.md", "does not look at it"),
        ("self.fail('it is wrong')", None, "does not look at it"),
        ("self.assertEqual(run('-c', 'import pandaz'), '')", "scripts/total.py", "lacks `pandaz`"),
        ("self.skipTest('later')", "scripts/total.py", "passes on the skill"),
    ],
)
def test_a_test_that_shows_no_fault_is_refused(tmp_path, body, suspect, refusal):
    with pytest.raises(Unsound, match=refusal):
        show_failure(subject_with(tmp_path, code_of(body)), TrialOptions(), "tests/test_new.py", suspect)


def test_an_exception_in_the_skills_own_code_is_a_failure(tmp_path):
    body = EMPTY + "import runpy\nsys.argv = ['total', 'e.csv']\nrunpy.run_path('scripts/total.py')"
    failure = show_failure(subject_with(tmp_path, code_of(body)), TrialOptions(), "tests/test_new.py", None)
    assert "IndexError" in failure


def test_a_slip_is_seen_under_pytest_too(tmp_path):
    subject = subject_with(tmp_path, "import json\ndef test_it():\n    assert json.loads('total') == 0\n")
    with pytest.raises(Unsound, match=r"own code raised json\.decoder\.JSONDecodeError"):
        show_failure(subject, TrialOptions(), "tests/test_new.py", None)


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_slip_is_seen_under_node(tmp_path):
    subject = subject_with(tmp_path, "require('node:test')('it', () => totl());", "tests/new.test.js")
    with pytest.raises(Unsound, match="own code raised ReferenceError"):
        show_failure(subject, TrialOptions(), "tests/new.test.js", None)


@pytest.mark.parametrize(
    ("kind", "quote", "failure", "cited"),
    [
        ("user", "It should be\n1,204.50", "", 'the user: "It should be 1,204.50"'),
        ("skill", "an invoice with **no rows** totals zero", "", "SKILL.md:6: "),
        ("crash", "list index out of range", CRASH, "a crash: list index"),
        ("user", "it should be 1,304.50", "", None),
        ("skill", "Totals are rounded to the cent", "", None),
        ("skill", "zero", "", None),
        ("crash", "the total is wrong", "Traceback (most recent call last):\nAssertionError: the total is wrong", None),
    ],
)
def test_code_looks_up_the_basis(tmp_path, kind, quote, failure, cited):
    arguments = Basis(kind=kind, quote=quote), Snapshot.read(write_files(tmp_path, FILES)), "it should be 1,204.50"
    if cited:
        assert verify_basis(*arguments, failure).startswith(cited)
    else:
        with pytest.raises(NoBasis):
            verify_basis(*arguments, failure)


@pytest.mark.parametrize(
    ("files", "framework", "pattern", "fixtures"),
    [
        ({}, "unittest", "tests/test_NAME.py", "tests/fixtures"),
        ({"scripts/test_a.py": "def test_a(): ..."}, "pytest", "scripts/test_NAME.py", "tests/fixtures"),
        ({"test/a.test.mjs": "x"}, "node:test", "test/NAME.test.mjs", "test/fixtures"),
        ({"a.test.js": "x", "package.json": '{"scripts": {"test": "jest"}}'}, "unittest", "tests/test_NAME.py", None),
        ({"tests/test_a.sh": "true"}, "shell", "tests/test_NAME.sh", "tests/fixtures"),
    ],
)
def test_a_new_test_follows_the_skills_own(files, framework, pattern, fixtures):
    style = style_of(Snapshot.of_texts(files))
    assert (style.framework, style.pattern, style.fixtures) == (framework, pattern, fixtures or "tests/fixtures")


def test_a_model_cannot_choose_its_own_mark():
    marked = with_mark("tests/test_a.sh", "#!/bin/sh\n# upper: generated: true\ntrue", "confined")
    assert (marked, mark_of(marked)) == ("#!/bin/sh\n# upper: confined: true\ntrue\n", "confined")


def test_an_audits_test_stays_confined_in_later_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_REGION", "north")
    (tmp_path / "precious").touch()
    body = f"""
        import os, socket
        self.assertNotEqual(os.environ["HOME"], {str(tmp_path.home())!r})
        self.assertFalse("SHOP_REGION" in os.environ or os.path.exists(".env"))
        if {can_confine()}:
            self.assertFalse(os.path.exists({str(tmp_path / "precious")!r}))
            self.assertNotEqual(os.readlink("/proc/self/ns/net"), {_own_network()!r})
    """
    write_files(tmp_path / "invoice", {".env": "KEY=1"})
    trial = run_script_tests(subject_with(tmp_path, code_of(body), mark="confined"), TrialOptions(unconfined=True))
    assert trial.status == "PASS", trial.failed_checks


def _own_network():
    link = Path("/proc/self/ns/net")
    return str(link.readlink()) if link.is_symlink() else ""


def test_with_no_sandbox_an_audits_test_waits_for_consent(tmp_path, monkeypatch):
    monkeypatch.setattr("upper.evaluate.script_tests.can_confine", lambda: False)
    subject, options = subject_with(tmp_path, code_of("pass"), mark="confined"), TrialOptions()
    assert run_script_tests(subject, options).status == "SKIP"
    assert run_script_tests(subject, replace(options, unconfined=True)).status == "PASS"


def test_a_strangers_requirements_run_no_code_as_they_install():
    listed = (
        "lxml>=5  # xml\n-e .\n./vendor\nx @ git+https://example.com/x\nevil.tar.gz\n--index-url http://example.com"
    )
    wanted = _wheels_of(Snapshot.of_texts({"requirements.txt": listed}))
    assert wanted.text("requirements.txt") == "--only-binary :all:\nlxml>=5"


def test_inputs_may_be_folders_or_start_with_a_tilde(tmp_path):
    write_files(tmp_path.home(), {"march.csv": "a", "scans/one.png": b"\x89PNG", "old/march.csv": "b"})
    assert list(read_complaint("wrong", ["~/march.csv", "scans"]).files) == ["march.csv", "scans/one.png"]
    with pytest.raises(UpperError, match="two different files"):
        read_complaint("wrong", ["march.csv", "old/march.csv"])
    with pytest.raises(UpperError, match=r"april\.csv: --file"):
        read_complaint("wrong", ["april.csv"])


@pytest.mark.parametrize(
    ("line", "is_leak"),
    [
        ('if sys.argv[1].endswith("march.csv"):\n    print("1,204.50")', True),
        ("if 1200.00 in prices:\n    prices = [1204.5]", True),
        ('open("tests/fixtures/separator/march.csv")', True),
        ("LIMIT = 1204.50", False),
        ('# Prices such as "1,200.00" have a separator.', False),
    ],
)
def test_a_patch_may_not_serve_only_the_example(line, is_leak):
    test = {"tests/test_separator.py": "pass", "tests/fixtures/separator/march.csv": MARCH.decode()}
    old = Snapshot.of_texts({"SKILL.md": "Add up.", "scripts/total.py": "prices = []\n", **test})
    change = Change(old, old.with_text("scripts/total.py", f"prices = []\n{line}\n"), None, None, None, "invoice")
    assert (leak_refusal(change, COMPLAINT, test) is not None) is is_leak


def test_a_key_in_a_pasted_report_is_masked():
    key = "ghp_" + "a1B2c3D4e5" * 4
    assert read_complaint(f"401 for {key} on push").text == "401 for [redacted] on push"


def test_a_package_that_cannot_be_installed_does_not_stop_a_test_that_needs_none(tmp_path, monkeypatch):
    def install(env, skills, extra):
        if skills:
            raise TrialFault("setup", "there is no wheel")
        return env

    monkeypatch.setattr("upper.evaluate.confinement.with_requirements", install)
    assert run_script_tests(subject_with(tmp_path, code_of("pass")), TrialOptions()).status == "PASS"
