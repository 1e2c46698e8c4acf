"""What the trial answers when Claude Code asks for permission."""

import pytest

from upper.engines.claude_permissions import is_allowed


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/away").symlink_to(tmp_path)
    return str(tmp_path / "work")


@pytest.mark.parametrize(
    ("path", "allowed"),
    [(".claude/a.md", True), ("../.npmrc", False), ("../work-2/.npmrc", False), ("away/.npmrc", False)],
)
def test_a_file_must_be_in_the_workspace(path, allowed, workspace):
    request = {"tool_name": "Write", "tool_input": {"file_path": f"{workspace}/{path}"}}
    assert is_allowed(request, [workspace]) is allowed


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("mkdir -p .husky && echo 'npm test' > .husky/pre-commit 2>/dev/null", True),
        ('cp a "$PWD/.vscode/settings.json"', True),
        ("cat > .npmrc <<'END'\ncache=~/.npm\nit's text\nEND\nchmod 600 .npmrc", True),
        ("cat > .npmrc <<END\nx\nEND\ncp .npmrc ~", False),
        ("echo x >>~/.bashrc", False),
        ('echo x > "$HOME/.npmrc"', False),
        ("cd && echo x > .npmrc", False),
        ("cd ..; echo x > .npmrc", False),
        ("cp .npmrc --target-directory=/srv", False),
        ("rm -rf $BUILD/", False),
    ],
)
def test_a_command_must_name_nothing_outside(command, allowed, workspace):
    assert is_allowed({"tool_name": "Bash", "tool_input": {"command": command}}, [workspace]) is allowed
