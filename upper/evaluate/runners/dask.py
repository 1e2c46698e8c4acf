"""Run trials on a dask.distributed cluster. A request carries its files, and a worker uses its own keys."""

import asyncio
import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any

from upper.evaluate.request import TrialRequest
from upper.evaluate.trial.run import Runner
from upper.models.protocol import RateLimited
from upper.results.trial import Trial
from upper.system.errors import UpperError
from upper.system.events import Event, Notice, emit, listening, warn
from upper.system.stop import POLL_SECONDS, Stopped, StopScope, check_stop, stop_scope

CONNECT_SECONDS = 10
_STOP_SECONDS = 3
_WATCH_SECONDS = 2.0
_LOST = "--scheduler: the connection to the cluster was lost. Run the command again when the scheduler is back"
# Dask also reports a broken connection by cancelling what waited on it.
_FAILURES = (Exception, asyncio.CancelledError)
_running: dict[str, StopScope] = {}


@contextmanager
def cluster_runner(address: str, runner: Runner) -> Iterator[Runner]:
    """`runner`, run on the workers. The scheduler gives a lost worker's trials to another."""
    try:
        import distributed
    except ImportError as error:
        raise UpperError("--scheduler needs Dask: install upper with its `dask` extra") from error
    # Each has a level of its own, and would print a traceback for what upper reports in a sentence.
    for name in ("distributed", "distributed.client", "tornado", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UpperError(f"--scheduler: cannot reach {address}: {error}") from error
    closing = threading.Event()
    try:
        if not _count_workers(client):
            warn(f"The cluster at {address} has no workers yet; trials wait for one.")
        watch = partial(_watch_workers, client, address, closing)
        threading.Thread(target=copy_context().run, args=(watch,), daemon=True).start()
        yield partial(_submit, client, runner)
    finally:
        closing.set()
        with suppress(*_FAILURES):
            client.close(timeout=_STOP_SECONDS)


def _count_workers(client: Any) -> int:
    """Raises UpperError if the scheduler does not answer."""
    if client.status != "running":
        raise UpperError(_LOST)
    try:
        return len(client.sync(client.scheduler.ncores, callback_timeout=CONNECT_SECONDS))
    except _FAILURES as error:
        raise UpperError(_LOST) from error


def _watch_workers(client: Any, address: str, closing: threading.Event) -> None:
    """Warn when the last worker goes. The scheduler would hold the trials for a new one without a word."""
    # A lost scheduler is for the trials to report.
    with suppress(UpperError):
        before = _count_workers(client)
        while not closing.wait(_WATCH_SECONDS):
            now = _count_workers(client)
            if before and not now:
                warn(f"The cluster at {address} has lost all its workers; trials wait for a new one. Ctrl-C stops.")
            before = now


def _submit(client: Any, runner: Runner, request: TrialRequest) -> Trial:
    key = f"upper-trial-{secrets.token_hex(8)}"
    try:
        # Inside a partial, Dask neither searches the request for tasks nor hashes it.
        future = client.submit(partial(_on_worker, key, runner, request), key=key, pure=False)
        while not _done(future):
            check_stop()
        outcome: tuple[Trial, list[Event]] = future.result()
    except Stopped:
        with suppress(*_FAILURES):
            client.cancel([key])
            client.run(_stop, key, callback_timeout=_STOP_SECONDS, on_error="ignore")
        raise
    except _FAILURES as error:
        # If the scheduler is gone, this raises, and no trial takes the blame.
        _count_workers(client)
        message = f"the cluster could not run this trial; every worker needs this version of upper: {error!r}"
        return request.blank_trial("ERROR", message).model_copy(update={"fault": "crash"})
    trial, events = outcome
    for event in events:
        emit(event)
    return trial


def _done(future: Any) -> bool:
    with suppress(TimeoutError):
        future.exception(timeout=2 * POLL_SECONDS)
    return bool(future.done())


def _on_worker(key: str, runner: Runner, request: TrialRequest) -> tuple[Trial, list[Event]]:
    events: list[Event] = []
    try:
        with stop_scope() as _running[key], listening(events.append):
            trial = runner(request)
    except Stopped:
        trial = request.blank_trial("SKIP", "stopped")
    finally:
        _running.pop(key, None)
    return trial, [event for event in events if isinstance(event, Notice | RateLimited)]


def _stop(key: str) -> None:
    """Dask cannot end a task that has started."""
    if scope := _running.get(key):
        scope.request()
