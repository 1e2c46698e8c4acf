"""Run many trials at once, within one budget and one concurrency limit."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from contextvars import copy_context
from functools import partial
from typing import Self

from upper.evaluate.budget import Budget, OutOfBudget
from upper.evaluate.options import TrialOptions
from upper.evaluate.pricing import unpriced_models
from upper.evaluate.request import TrialRequest
from upper.evaluate.throttle import Throttle
from upper.evaluate.trial.run import Runner, run_trial, skip_reason
from upper.models.protocol import RateLimited
from upper.models.select import warm_up
from upper.results.events import BatchFinished, BatchStarted, TrialFinished, TrialStarted
from upper.results.trial import Trial
from upper.system.events import Event, emit, listening
from upper.system.stop import POLL_SECONDS, Stopped, StopScope, check_stop, pause, stop_scope

RETRY_SECONDS = 2.0
_MAX_RETRY_SECONDS = 60.0
_RATE_LIMIT_RETRIES = 6
_WIND_DOWN_SECONDS = 5.0
_batches = itertools.count(1)

OnTrial = Callable[[int, Trial], None]
Settled = tuple[Trial, OutOfBudget | None]
"""The last attempt, and why it got no retry if one was due."""


class TrialPool:
    """Safe to share between threads."""

    def __init__(self, options: TrialOptions, budget: Budget, parallelism: int) -> None:
        self.budget = budget
        self.throttle = Throttle(parallelism)
        self.options = options
        # The embedded model answers one call at a time, and a trial that queued for it would time out.
        self._embedded = Throttle(1)
        self._runner: Runner = run_trial
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        if self.options.runner == "skill-up":
            from upper.evaluate.runners.skill_up import run_with_skill_up

            self._runner = partial(run_with_skill_up, self.options)
        if self.options.scheduler:
            from upper.evaluate.runners.dask import cluster_runner

            self._runner = self._closing.enter_context(cluster_runner(self.options.scheduler, self._runner))
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def run(
        self,
        requests: Sequence[TrialRequest],
        *,
        skill: str,
        label: str,
        on_trial: OnTrial | None = None,
        budget: Budget | None = None,
        at_once: int | None = None,
        sides: Sequence[str] = (),
    ) -> list[Trial]:
        """In order. `on_trial` hears of each as it finishes, one at a time, from a worker's thread.

        `at_once` is this batch's own limit, within the pool's.
        """
        budget = budget or self.budget
        if not self.options.scheduler:
            for name in {name for request in requests for name in request.own_models}:
                warm_up(name)
        if budget.limits_cost:
            for name in sorted({name for request in requests for name in unpriced_models(request)}):
                budget.warn_of_no_price(name)
        number = next(_batches)
        emit(BatchStarted(number, skill, label, len(requests), tuple(sides)))
        try:
            with budget.timed(), stop_scope() as scope:
                batch = _Batch(requests, partial(self._settle, number, budget), number, on_trial, scope)
                return batch.run(min(self.throttle.most, at_once or self.throttle.most, len(requests)))
        finally:
            emit(BatchFinished(number))

    def _settle(self, batch: int, budget: Budget, index: int, request: TrialRequest) -> Settled:
        """Attempts until one stands. A rate limit that stopped the agent before any work is no engine run."""
        started = TrialStarted(batch, index, request.case.id, request.case.title, request.configuration)
        if skip_reason(request):
            emit(started)
            return run_trial(request), None
        trial = self._attempt(request, budget, started, claim=True)
        limited = retried = 0
        while True:
            if trial.fault == "rate_limit" and limited < _RATE_LIMIT_RETRIES:
                limited += 1
            elif retried < request.settings.max_retries and _retry_reason(trial) in request.settings.retry_on:
                retried += 1
            else:
                return trial, None
            wait = min(RETRY_SECONDS * 2 ** (limited + retried - 1), _MAX_RETRY_SECONDS) * random.uniform(1, 1.25)
            claim = trial.began_work or trial.fault != "rate_limit"
            try:
                with budget.timed():
                    pause(wait)
                    earlier, trial = trial, self._attempt(request, budget, None, claim=claim)
            except OutOfBudget as error:
                return trial, error
            trial.usage, trial.judge_usage = earlier.usage + trial.usage, earlier.judge_usage + trial.judge_usage
            trial.attempts = earlier.attempts + claim

    def _attempt(self, request: TrialRequest, budget: Budget, started: TrialStarted | None, *, claim: bool) -> Trial:
        embedded = not self.options.scheduler and any(name.startswith("local/") for name in request.own_models)
        with self._embedded.slot() if embedded else nullcontext(), self.throttle.slot(), listening(self._hear):
            check_stop()
            if claim:
                budget.start_run()
            budget.check()
            if started:
                emit(started)
            trial = self._runner(request)
            budget.charge(trial.usage + trial.judge_usage)
            budget.stop_at_limit(trial.fault, trial.error)
            if trial.fault == "rate_limit":
                self.throttle.back_off()
            else:
                self.throttle.recover()
        return trial

    def _hear(self, event: Event) -> None:
        if isinstance(event, RateLimited):
            self.throttle.back_off()


def _retry_reason(trial: Trial) -> str | None:
    if trial.status != "ERROR":
        return None
    return "timeout" if trial.fault == "timeout" else "error"


class _Batch:
    """Daemon threads, so that one stuck in a network call cannot keep the program from ending."""

    def __init__(
        self,
        requests: Sequence[TrialRequest],
        settle: Callable[[int, TrialRequest], Settled],
        number: int,
        on_trial: OnTrial | None,
        scope: StopScope,
    ) -> None:
        self._waiting = iter(enumerate(requests))
        self._settle, self._number, self._on_trial, self._scope = settle, number, on_trial, scope
        self._trials: dict[int, Trial] = {}
        self._errors: list[BaseException] = []
        self._delivery = threading.Lock()
        self._state = threading.Condition()
        self._workers = 0
        self._open = True

    def run(self, workers: int) -> list[Trial]:
        try:
            for _ in range(workers):
                with self._state:
                    threading.Thread(target=copy_context().run, args=(self._work,), daemon=True).start()
                    self._workers += 1
            while not self._idle(POLL_SECONDS):
                check_stop()
        except BaseException as error:
            self._errors.append(error)
            self._wind_down()
        if self._errors:
            # Stopped is mostly the echo of whatever really ended the batch.
            raise min(self._errors, key=lambda error: (isinstance(error, Stopped), isinstance(error, OutOfBudget)))
        return [self._trials[index] for index in sorted(self._trials)]

    def _wind_down(self) -> None:
        """A second Ctrl-C must not leave children behind, so this wait cannot be interrupted."""
        self._scope.request()
        deadline = time.monotonic() + _WIND_DOWN_SECONDS
        while time.monotonic() < deadline:
            try:
                if self._idle(POLL_SECONDS):
                    break
            except KeyboardInterrupt:
                deadline = min(deadline, time.monotonic() + 5 * POLL_SECONDS)
        with self._delivery:
            self._open = False

    def _idle(self, seconds: float) -> bool:
        with self._state:
            return self._state.wait_for(lambda: self._workers <= 0, seconds)

    def _work(self) -> None:
        try:
            while item := self._next():
                trial, out_of_budget = self._settle(*item)
                self._deliver(item[0], trial)
                if out_of_budget:
                    raise out_of_budget
        except BaseException as error:
            self._errors.append(error)
            if not isinstance(error, OutOfBudget):
                self._scope.request()
        finally:
            with self._state:
                self._workers -= 1
                self._state.notify_all()

    def _next(self) -> tuple[int, TrialRequest] | None:
        with self._state:
            return None if self._errors else next(self._waiting, None)

    def _deliver(self, index: int, trial: Trial) -> None:
        with self._delivery:
            if not self._open:
                raise Stopped
            self._trials[index] = trial
            if self._on_trial:
                self._on_trial(index, trial)
        emit(TrialFinished(self._number, index, trial))
