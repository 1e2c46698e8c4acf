"""Which files are tests, and which tests a patch may lose."""

import pytest

from tests.findings.test_repair import fix, states
from tests.support import faulty
from tests.support.repairs import edits
from upper.evaluate.grading.text_checks import check
from upper.evaluate.script_test_files import is_script_test
from upper.repair.vanished_tests import wrongly_vanished
from upper.skill.snapshot import Snapshot

EACH_COMMAND = "for (const script of commands) test(`${script} exists`, exists); test('FILE is named', exists);"
COMMANDS = "python3 total.py FILE\npython3 count.py FILE\n"
WITHOUT_COUNT = {"SKILL.md": "python3 total.py FILE\n"}


@pytest.mark.parametrize(
    ("text", "is_test"),
    [
        ("print(1)", False),
        ("def test_significance(a, b):\n    assert a\n    return a > b", False),
        ("class Split:\n    def test(self): ...", False),
        ("def test_it(tmp_path): main(tmp_path)", True),
        ("def test_it(invoice): assert invoice", True),
        ("class Totals(Base):\n    def test_it(self): ...", True),
    ],
)
def test_outside_the_test_folders_a_python_file_must_hold_tests(text, is_test):
    files = Snapshot.of_texts({"scripts/ab_test.py": text, "tests/ab_test.py": text})
    assert [is_script_test(path, files) for path in ("scripts/ab_test.py", "tests/ab_test.py")] == [is_test, True]


def test_a_script_that_is_named_like_a_test_is_mended(upper, skill, model_server):
    script = "scripts/ab_test.py"
    (skill / "scripts/total.py").rename(skill / script)
    body = faulty.EMPTY_BODY.replace("scripts/total.py", script)
    submits = faulty.submits("empty", body, ("skill", "An invoice with no rows totals zero."), file=script)
    faulty.script_models(model_server, [submits], [edits(*faulty.EMPTY_FIX, script, "script")])
    assert states(fix(upper, skill, "--problem", "an empty invoice crashes")) == ["fixed"]


@pytest.mark.parametrize(
    ("failing", "patch", "left", "is_refused"),
    [
        ("count.py exists", WITHOUT_COUNT, "total.py exists", False),
        ("2 exists", WITHOUT_COUNT, "total.py exists", False),
        ("FILE is named", WITHOUT_COUNT, "total.py exists", True),
        ("count.py exists", {"SKILL.md": COMMANDS.replace("count.py FILE", "count.py PATH")}, "total.py exists", True),
        ("count.py exists", {"lib.js": "process.exit(0)"}, "docs.test.js", True),
    ],
)
def test_a_failing_node_test_may_go_only_with_its_command(failing, patch, left, is_refused):
    def ran(name, passed):
        return check(f"the test tests/docs.test.js::{name} passes", passed, "")

    old = {"SKILL.md": COMMANDS, "tests/docs.test.js": EACH_COMMAND}
    before = [ran("total.py exists", True), ran(failing, False)]
    lost = wrongly_vanished(before, [ran(left, True)], Snapshot.of_texts(old), Snapshot.of_texts(old | patch))
    assert bool(lost) is is_refused
