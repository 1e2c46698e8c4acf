import shutil
from pathlib import Path

import pytest

from tests.support.skills import write_skill
from upper.skill.snapshot import File
from upper.skill.syntax import syntax_problem


@pytest.mark.parametrize(
    ("path", "good", "bad", "line"),
    [
        ("a.py", "import re\nre.compile('\\d')\n", "x = 1\ndef f(:\n", 2),
        ("a.py", "def f():\n    return 1\n", "x = 1\nreturn 1\n", 2),
        ("tool", "#!/usr/bin/env python3\nx = 1\n", "#!/usr/bin/env python3\nx = = 1\n", 2),
        ("a.sh", "if true; then\r\n  echo\r\nfi\r\n", "echo\nfi\n", 2),
        ("a.json", '{"a": 1}', '{\n"a": }', 2),
        ("a.yaml", "a: !Ref b\n---\nc: 1\n", "a: 1\nb: c: d\n", 2),
        ("a.toml", "a = 1\n", "a = 1\nb =\n", 2),
        ("a.js", "import fs from 'fs';\nawait fs;\n", "let a;\nlet = = 1;\n", 2),
    ],
)
def test_a_fault_is_found_with_its_line(path, good, bad, line):
    if path.endswith(".js") and not shutil.which("node"):
        pytest.skip("node is not installed")
    assert syntax_problem(path, File(good.encode())) is None
    problem = syntax_problem(path, File(bad.encode()))
    assert (problem.file, problem.line) == (path, line)


def test_nothing_is_run_and_other_files_are_left_alone(tmp_path):
    assert syntax_problem("a.sh", File(f"touch {tmp_path}/ran\n".encode())) is None
    assert not (tmp_path / "ran").exists()
    for path, file in {
        "a.md": File(b"def f(:"),
        "a.sh": File(b"#!/bin/zsh\nfi"),
        "a.py": File(b"(", link=True),
    }.items():
        assert syntax_problem(path, file) is None


@pytest.mark.parametrize(("new", "refused"), [("echo b", False), ("fi", True)])
def test_an_edit_of_a_crlf_script_is_refused_only_if_it_breaks_it(upper, tmp_path, new, refused):
    script = b"if true; then\r\n echo a\r\nfi\r\n"
    root = write_skill(tmp_path / "greet", files={"run.sh": script})
    draft = Path(upper("draft", root, "--json").json["path"])
    (draft / "run.sh").write_bytes(script.replace(b"echo a", new.encode()))
    assert upper("try", root, "--from", draft, "--json").json["reason"] == ("invalid_skill" if refused else "no_gain")
