import errno
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.files import commit_all, git
from tests.support.repairs import FIXER, edits, fixer_requests, gives_up, replace_in, script_fixer, try_edit
from tests.support.skills import engine_calls, says, write_skill
from upper.repair.git.repository import Repository
from upper.repair.journal import Journal
from upper.results.store import TrialStore

CASES = {"a": says("hello"), "b": says("hello", prompt="Once more."), "c": says("Say")}
RUNS = 2 * 3 + 12 + 1  # The case that passed all along runs twice with the patch.


def make(tmp_path, agent=""):
    skill = write_skill(
        tmp_path / "repo/greet", body="Say hi.", cases=CASES, agent=agent, suite={"cases": {"parallelism": 1}}
    )
    commit_all(skill.parent)
    return skill


def start(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "upper", *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.real
def test_killed_in_each_step_it_goes_on_and_repeats_only_the_trial_that_was_running(upper, tmp_path, model_server):
    kills = (2, 6, 12, 21)  # The first run, the screen, the confirmation, and the check for harm.
    skill = make(tmp_path, f"if len(open(log.name).readlines()) in {kills}: os.kill(os.getppid(), 9)")
    script_fixer(model_server, edits("Say hi", "Say hello"))
    for _ in kills:
        with start("fix", skill, *FIXER) as process:
            assert process.wait() == -signal.SIGKILL
    assert upper("status", skill, "--json").json["state"] == "open"
    assert upper("fix", skill, *FIXER, "--json").json["status"] == "passed"
    assert len(engine_calls(skill)) == RUNS + len(kills)
    assert len(fixer_requests(model_server)) == 1
    assert git(skill, "rev-list", "--count", "main..upper/greet-1") == "1"


@pytest.mark.parametrize(
    ("owner", "method", "failing_call", "repeated"),
    [(TrialStore, "put", 5, 1), (Repository, "move_branch", 1, 0), (Journal, "append", 8, 0)],
)
def test_a_full_disk(upper, tmp_path, model_server, monkeypatch, owner, method, failing_call, repeated):
    skill, real, calls = make(tmp_path), getattr(owner, method), []
    script_fixer(model_server, edits("Say hi", "Say hello"))

    def sometimes_full(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            with (skill.parent / "greet-workspace/fix-1/journal.jsonl").open("a") as journal:
                journal.write('{"format_version": 1, "eve')
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*arguments)

    monkeypatch.setattr(owner, method, sometimes_full)
    assert "free some space" in upper("fix", skill, *FIXER).err
    outcome = upper("fix", skill, *FIXER, "--json").json["skills"][0]
    assert (outcome["status"], len(engine_calls(skill))) == ("passed", RUNS + repeated)
    assert [attempt["commit"] for attempt in outcome["attempts"]] == git(
        skill, "rev-list", "main..upper/greet-1"
    ).split()


def test_ctrl_c_ends_every_child_and_a_second_process_is_kept_off(upper, tmp_path):
    pid_file = tmp_path / "pid"
    agent = f"""
        import subprocess
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        open({str(pid_file)!r}, "w").write(str(child.pid))
        child.wait()
    """
    skill = make(tmp_path, agent)
    with start("fix", skill, "--json") as process:
        wait_for(lambda: pid_file.exists() and pid_file.read_text())
        grandchild = psutil.Process(int(pid_file.read_text()))
        assert upper("status", skill, "--json").json["state"] == "running"
        assert "another upper" in upper("fix", skill).err
        process.send_signal(signal.SIGINT)
        assert b'"status": "interrupted"' in process.stdout.read()
        assert process.wait() == 130
    wait_for(lambda: not grandchild.is_running() or grandchild.status() == psutil.STATUS_ZOMBIE)


def test_detach_and_wait(upper, tmp_path):
    skill = make(tmp_path)
    draft = upper("draft", skill).out.strip()
    replace_in(f"{draft}/SKILL.md", "Say hi", "Say hello")
    assert upper("try", skill, "--from", draft, "--detach", "--json").json["state"] == "running"
    status = upper("status", skill, "--wait", "120", "--json").json
    assert (status["state"], status["last"]["verdict"]) == ("open", "accepted")
    upper("try", skill, "--from", "nowhere", "--detach")
    assert "--from" in upper("status", skill, "--wait", "120", "--json").json["last"]["error"]["message"]


def test_a_newer_format_is_refused(upper, tmp_path):
    skill = make(tmp_path)
    upper("draft", skill)
    replace_in(skill.parent / "greet-workspace/fix-1/journal.jsonl", '"format_version": 2', '"format_version": 3')
    assert "upgrade upper" in upper("status", skill).err


def test_cases_blocked_from_outside_run_afresh_once_whatever_comes_between(upper, tmp_path, model_server, monkeypatch):
    agent = f"reply = body if os.path.exists({str(tmp_path / 'installed')!r}) else ''"
    skill = write_skill(tmp_path / "greet", agent=agent)
    script_fixer(model_server, gives_up("environment"))
    assert upper("fix", skill, *FIXER).code == 1
    assert try_edit(upper, skill, "name: greet", "name: other").code == 1
    (tmp_path / "installed").touch()

    def killed(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("upper.repair.fix_skill.write_outcome", killed)
        upper("fix", skill, *FIXER)
    paid = len(engine_calls(skill))
    assert upper("fix", skill, *FIXER).code == 0
    assert (paid, len(engine_calls(skill))) == (3, 3)
