import os

import pytest

from tests.support.files import write_files
from upper.engines.tools import edit_tool, read_tool, search_tool, shell_tool, write_tool
from upper.models.tool_loop import ToolFailure
from upper.system.sandbox import bubblewrap


@pytest.fixture
def root(tmp_path):
    files = {"work/a.txt": "one\ntwo\nthree\n", "work/src/b.py": "two = 2\n", "work/x.bin": b"\0\1", "outside": "two"}
    write_files(tmp_path, files)
    (tmp_path / "work/link").symlink_to(tmp_path / "outside")
    os.mkfifo(tmp_path / "work/pipe")
    return tmp_path / "work"


def use(tool, **arguments):
    return tool.run(tool.shape(**arguments))


def test_read_pages_files_and_lists_folders(root):
    assert use(read_tool(root), file_path=str(root / "a.txt")) == "one\ntwo\nthree\n"
    page = use(read_tool(root), file_path="a.txt", offset=2, limit=1)
    assert page == "two\n\n[lines 2-2 of 3; go on with offset 3]"
    assert use(read_tool(root), file_path=".").split() == ["a.txt", "pipe", "x.bin", "src/b.py"]


def test_search_stays_inside(root):
    assert use(search_tool(root), pattern="tw.") == "a.txt:2: two\nsrc/b.py:1: two = 2"
    assert use(search_tool(root), pattern="tw.", glob="*.py") == "src/b.py:1: two = 2"


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (read_tool, {"file_path": "../outside"}, "outside the working folder"),
        (read_tool, {"file_path": "gone"}, "No such file"),
        (read_tool, {"file_path": "x.bin"}, "not a text file"),
        (read_tool, {"file_path": "pipe"}, "not a text file"),
        (search_tool, {"pattern": "("}, "missing"),
        (write_tool, {"file_path": "link", "content": ""}, "outside the working folder"),
        (write_tool, {"file_path": "src", "content": ""}, "is a folder"),
        (edit_tool, {"file_path": "a.txt", "old_string": "threee", "new_string": ""}, r"three\b"),
    ],
)
def test_failures_are_told_to_the_model(root, make, arguments, message):
    with pytest.raises(ToolFailure, match=message):
        use(make(root), **arguments)


def test_changes_keep_encoding_line_ends_and_mode(root):
    path = root / "notes.txt"
    path.write_bytes("一\r\ntwo\r\n".encode("utf-16"))
    path.chmod(0o750)
    use(edit_tool(root), file_path="notes.txt", old_string="一\ntwo", new_string="一\n二")
    assert path.read_bytes() == "一\r\n二\r\n".encode("utf-16")
    use(write_tool(root), file_path="notes.txt", content="new\n")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == ("new\r\n".encode("utf-16"), 0o750)
    use(write_tool(root), file_path="bin/run", content="#!/bin/sh\n")
    assert os.access(root / "bin/run", os.X_OK)


def test_the_shell_has_only_the_variables_it_is_given_and_reports_failure(root, monkeypatch):
    shell = shell_tool(root, {**os.environ, "COLOUR": "red"})
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    assert use(shell, command='echo "$COLOUR-$GITHUB_TOKEN" | tee made') == "red-"
    assert (root / "made").exists()
    with pytest.raises(ToolFailure, match=r"(?s)oops.*exit code 3"):
        use(shell, command="echo oops >&2; exit 3")


@pytest.mark.skipif(not bubblewrap(), reason="needs bubblewrap")
def test_the_shell_changes_nothing_outside(root):
    use(shell_tool(root, os.environ), command="echo changed > ../outside; true")
    assert (root.parent / "outside").read_text() == "two"
