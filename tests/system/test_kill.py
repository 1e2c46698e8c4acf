"""Nothing outlives an upper that is killed."""

import os
import subprocess
import sys
import tempfile

import psutil
import pytest

from tests.support.skills import write_skill
from tests.support.waiting import wait_until
from upper.system.files import SCRATCH_PREFIX, scratch_dir

AGENT = """
    import subprocess, time
    shell = subprocess.Popen(["sleep", "600"], start_new_session=True)
    open({mark!r} + ".tmp", "w").write(f"{{os.getpid()}} {{shell.pid}}")
    os.rename({mark!r} + ".tmp", {mark!r})
    time.sleep(600)
"""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_a_killed_run_leaves_no_agent_and_no_copy_of_a_key(tmp_path, temporary):
    mark = tmp_path / "pids"
    skill = write_skill(tmp_path / "greet", agent=AGENT.format(mark=str(mark)), files={".env": "KEY=value"})
    argv = [sys.executable, "-m", "upper", "run", skill]
    with subprocess.Popen(argv, env={**os.environ, "TMPDIR": str(temporary)}, stderr=subprocess.DEVNULL) as run:
        wait_until(mark.exists)
        assert list(temporary.rglob(".env"))
        run.kill()
    wait_until(lambda: all(is_gone(int(pid)) for pid in mark.read_text().split()))
    wait_until(lambda: not os.listdir(temporary))


def test_the_next_command_sweeps_up_only_what_nobody_holds(upper, tmp_path, temporary):
    abandoned = temporary / f"{SCRATCH_PREFIX}0123"
    abandoned.mkdir()
    (abandoned / ".env").write_text("KEY=value")
    (temporary / "upper-draft-0123").mkdir()
    skill = write_skill(tmp_path / "greet")
    (temporary / f"{SCRATCH_PREFIX}link").symlink_to(skill)
    with scratch_dir() as in_use:
        upper("list-cases", skill)
        assert set(os.listdir(temporary)) == {in_use.name, "upper-draft-0123", f"{SCRATCH_PREFIX}link"}
    assert (skill / "SKILL.md").exists()
