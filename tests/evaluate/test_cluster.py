import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from tests.support.skills import says, write_skill
from tests.support.waiting import wait_until
from upper.results.read import read_run
from upper.system.events import Notice, listening

pytestmark = pytest.mark.real

TIMES = {"started_at", "duration_ms"}


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes. Only the workers have the key."""
    from distributed import Client

    def start(module, *arguments, **env):
        argv = [sys.executable, "-m", f"distributed.cli.{module}", "--host", "127.0.0.1", "--no-dashboard", *arguments]
        started.append(subprocess.Popen(argv, env={**os.environ, **env}, stderr=subprocess.DEVNULL))

    started, file = [], tmp_path / "scheduler.json"
    try:
        start("dask_scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file)
        for number in range(2):
            env = {"SHOP_TOKEN": "worker-0123456789", "WORKER": str(number)}
            start("dask_worker", "--scheduler-file", file, "--no-nanny", "--nthreads", "2", **env)
        wait_until(lambda: file.exists() and file.stat().st_size)
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield SimpleNamespace(address=address, scheduler=started[0], workers=started[1:])
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_losing_a_worker_midway_gives_the_local_result(upper, tmp_path, cluster, monkeypatch):
    (marks := tmp_path / "marks").mkdir()
    agent = f"""
        import time
        open(f"{marks}/{{os.environ.get('WORKER', 'local')}}", "w").close()
        time.sleep(0.5)
        reply = body + open("data.txt").read() + os.environ["SHOP_TOKEN"]
    """
    fixture = {"repo_fixture": "evals/repo"}
    cases = {f"c{n}": says("hello" if n % 3 else "bye", "fixture", context=fixture) for n in range(12)}
    skill = write_skill(tmp_path / "greet", cases=cases, agent=agent, files={"evals/repo/data.txt": "fixture"})

    def kill_one():
        wait_until((marks / "0").exists)
        cluster.workers[0].kill()

    threading.Thread(target=kill_one, daemon=True).start()
    remote = upper("run", skill, "--scheduler", cluster.address, "--json").json
    assert {mark.name for mark in marks.iterdir()} == {"0", "1"}
    assert cluster.workers[0].poll() is not None
    monkeypatch.setenv("SHOP_TOKEN", "local-0123456789")
    local = upper("run", skill, "--json").json
    assert (remote["passed"], remote["failed"]) == (8, 4)
    there, here = (
        [trial.model_dump(exclude=TIMES) for trial in read_run(tmp_path / outcome["results"][0]).trials]
        for outcome in (remote, local)
    )
    assert there == here


def test_stopping_ends_the_trial_on_its_worker_and_a_lost_scheduler_is_an_error(upper, tmp_path, cluster):
    mark = tmp_path / "pid"
    skill = write_skill(
        tmp_path / "greet", agent=f"import time; open('{mark}', 'w').write(str(os.getpid())); time.sleep(100)"
    )
    assert upper("run", skill, "--scheduler", cluster.address, "--max-minutes", "0.2", "--json").json["out_of_budget"]
    wait_until(lambda: not psutil.pid_exists(int(mark.read_text())))

    mark.unlink()
    threading.Thread(target=lambda: (wait_until(mark.exists), cluster.scheduler.kill()), daemon=True).start()
    outcome = upper("run", skill, "--scheduler", cluster.address)
    with suppress(ProcessLookupError):
        os.kill(int(mark.read_text()), signal.SIGKILL)
    assert outcome.code == 2 and "connection to the cluster was lost" in outcome.err


def test_losing_every_worker_is_a_warning_and_losing_the_scheduler_then_ends_the_wait(upper, tmp_path, cluster):
    mark = tmp_path / "started"
    cases = {f"c{number}": says("hello") for number in range(6)}
    skill = write_skill(tmp_path / "greet", cases=cases, agent=f"import time; open('{mark}', 'w'); time.sleep(100)")

    def kill_workers():
        wait_until(mark.exists)
        for worker in cluster.workers:
            worker.kill()

    def kill_scheduler_once_warned(event):
        if isinstance(event, Notice) and "lost all its workers" in event.text:
            cluster.scheduler.kill()

    threading.Thread(target=kill_workers, daemon=True).start()
    with listening(kill_scheduler_once_warned):
        outcome = upper("run", skill, "--scheduler", cluster.address, "--max-minutes", "1")
    assert "lost all its workers" in outcome.out
    assert outcome.code == 2 and "connection to the cluster was lost" in outcome.err


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_lost_scheduler_prints_no_traceback(tmp_path, cluster, how):
    mark = tmp_path / "started"
    cases = {f"c{number}": says("hello") for number in range(8)}
    skill = write_skill(tmp_path / "greet", cases=cases, agent=f"import time; open('{mark}', 'w'); time.sleep(100)")
    argv = [sys.executable, "-m", "upper", "run", skill, "--scheduler", cluster.address]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as run:
        wait_until(mark.exists)
        cluster.scheduler.send_signal(how)
        said = run.communicate(timeout=90)[1]
    assert run.returncode == 2 and "connection to the cluster was lost" in said
    assert "Traceback" not in said


def test_a_scheduler_that_is_not_there(upper, tmp_path, monkeypatch):
    monkeypatch.setattr("upper.evaluate.runners.dask.CONNECT_SECONDS", 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        outcome = upper(
            "run", write_skill(tmp_path / "s"), "--scheduler", f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        )
    assert outcome.code == 2 and "--scheduler: cannot reach" in outcome.err
