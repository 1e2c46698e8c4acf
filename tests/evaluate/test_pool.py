import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.model_server import status
from tests.support.skills import says, write_skill
from upper.evaluate.budget import Budget, Limits, OutOfBudget
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.request import plan_trials
from upper.evaluate.subject import load_subject
from upper.evaluate.throttle import Throttle
from upper.models.usage import Usage

OPTIONS = TrialOptions()


def requests_of(tmp_path, count, **skill):
    cases = {f"c{number}": says("hello") for number in range(count)}
    return plan_trials(load_subject(write_skill(tmp_path / "s", cases=cases, **skill)), OPTIONS)


def run(requests, *, limits=None, parallelism=4, **more):
    with TrialPool(OPTIONS, Budget(limits), parallelism) as pool:
        return pool.run(requests, skill="s", label="test", **more), pool


@pytest.fixture
def answering(monkeypatch):
    """Trials with these faults in turn, then passes."""

    def script(*faults, during=lambda: None):
        queue = list(faults)

        def trial(request):
            during()
            fault = queue.pop(0) if queue else None
            changes = {"fault": fault, "usage": Usage(output_tokens=1, cost_usd=0.5)}
            return request.blank_trial("ERROR" if fault else "PASS").model_copy(update=changes)

        monkeypatch.setattr("upper.evaluate.pool.run_trial", trial)

    return script


@pytest.mark.parametrize(
    ("retry_on", "faults", "outcome", "attempts"),
    [
        (["error"], ["crash"], "PASS", 2),
        (["error"], ["crash"] * 3, "ERROR", 3),
        (["error"], ["timeout"], "ERROR", 1),
        (["timeout"], ["timeout"], "PASS", 2),
        (["timeout"], ["rate_limit"] * 4, "PASS", 1),
        (["timeout"], ["rate_limit"] * 20, "ERROR", 1),
    ],
)
def test_retries(tmp_path, answering, retry_on, faults, outcome, attempts):
    answering(*faults)
    suite = {"cases": {"retry_policy": {"max_retries": 2, "retry_on": retry_on}}}
    [trial], pool = run(requests_of(tmp_path, 1, suite=suite))
    assert (trial.status, trial.attempts, pool.budget.spent.runs) == (outcome, attempts, attempts)
    assert trial.usage.tokens == pool.budget.spent.tokens


@pytest.mark.parametrize(("limits", "flag"), [(Limits(max_runs=3), "--max-runs"), (Limits(max_cost=1.5), "--max-cost")])
def test_trials_under_way_finish_before_the_budget_ends_the_batch(tmp_path, answering, limits, flag):
    together = threading.Barrier(3, timeout=30)
    answering(during=together.wait if limits.max_runs else lambda: None)
    finished = {}
    with pytest.raises(OutOfBudget, match=flag):
        run(
            requests_of(tmp_path, 8),
            limits=limits,
            parallelism=4 if limits.max_runs else 1,
            on_trial=finished.__setitem__,
        )
    assert len(finished) == 3


def test_batches_in_several_threads_share_one_limit(tmp_path, answering):
    running, peaks, full = [], [], threading.Barrier(3, timeout=30)

    def count():
        running.append(1)
        peaks.append(len(running))
        full.wait()
        running.pop()

    answering(during=count)
    requests = requests_of(tmp_path, 6)
    with TrialPool(OPTIONS, Budget(), 3) as pool, ThreadPoolExecutor() as threads:
        batches = list(threads.map(lambda _: pool.run(requests, skill="s", label="test"), range(3)))
    assert max(peaks) == 3
    assert [[trial.case_id for trial in batch] for batch in batches] == [[f"c{n}" for n in range(6)]] * 3


def test_a_models_429_lowers_the_limit_and_fails_nothing(tmp_path, model_server):
    model_server.script(status(429), "hello")
    suite = {"engine": {"name": "prompt", "model": {"provider": "openai", "name": "m"}}}
    [trial], pool = run(requests_of(tmp_path, 1, suite=suite), parallelism=8)
    assert (trial.status, pool.throttle.limit) == ("PASS", 4)


def test_the_limit_halves_once_for_each_burst_and_recovers():
    now = [0.0]
    throttle = Throttle(8, lambda: now[0])
    limits = []
    for now[0] in (0, 1, 3, 6, 9):
        throttle.back_off()
        limits.append(throttle.limit)
    assert limits == [4, 4, 2, 1, 1]
    for _ in range(40):
        throttle.recover()
    assert throttle.limit == 8


def test_ctrl_c_ends_every_child_before_it_is_raised(tmp_path):
    (marks := tmp_path / "marks").mkdir()
    requests = requests_of(tmp_path, 6, agent=f"import time; open(f'{marks}/{{os.getpid()}}', 'w'); time.sleep(60)")

    def interrupt():
        deadline = time.monotonic() + 30
        while len(os.listdir(marks)) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        run(requests, parallelism=2)
    signal.signal(signal.SIGUSR1, before)
    assert [psutil.pid_exists(int(pid)) for pid in os.listdir(marks)] == [False, False]


def test_the_minutes_end_a_trial_midway(tmp_path):
    with pytest.raises(OutOfBudget, match="--max-minutes"):
        run(requests_of(tmp_path, 1, agent="import time; time.sleep(600)"), limits=Limits(max_minutes=0.003))


def test_a_full_disk_while_storing_a_trial_ends_the_batch(tmp_path, answering):
    def store(index, trial):
        raise OSError(28, "No space left on device")

    answering()
    with pytest.raises(OSError, match="No space"):
        run(requests_of(tmp_path, 3), on_trial=store)
