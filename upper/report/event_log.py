"""skill-up's event log: JSON Lines that another program follows while a run goes on."""

import json
import re
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

from upper.report.benchmark import pass_rate
from upper.results import events
from upper.system.errors import UpperError
from upper.system.events import Event, listening
from upper.system.secrets import known_secrets, redact_data
from upper.system.stop import Stopped

_ATTRIBUTE = re.compile(r"[a-z][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)*")
_COUNTED = {"passed": "PASS", "failed": "FAIL", "errored": "ERROR", "skipped": "SKIP"}


@contextmanager
def event_log(path: Path, attributes: Mapping[str, str]) -> Iterator[None]:
    """The stream is closed with `last_event` however the block ends."""
    for key in attributes:
        if not _ATTRIBUTE.fullmatch(key):
            raise UpperError(f"--event-attribute keys are dotted lower-case names, such as ci.job; {key!r} is not")
    if _holds_something_else(path):
        raise UpperError("this file is not an event log, so it is not overwritten; name another", path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", errors="replace", buffering=1) as stream:
        log = _EventLog(stream, attributes)
        status = "ERROR"
        try:
            with listening(log.record):
                yield
            status = "COMPLETED"
        except (KeyboardInterrupt, Stopped):
            status = "CANCELLED"
            raise
        finally:
            log.finish(status)


def _holds_something_else(path: Path) -> bool:
    # /dev/stdout may lead to a file that the shell opened.
    if not path.is_file() or path.absolute().is_relative_to("/dev"):
        return False
    with path.open("rb") as file:
        line = file.readline(2**16)
    return bool(line) and b'"protocol_version"' not in line and path.suffix not in (".jsonl", ".ndjson", ".log")


class _EventLog:
    def __init__(self, stream: TextIO, attributes: Mapping[str, str]) -> None:
        self._stream, self._attributes = stream, dict(attributes)
        self._lock = threading.Lock()
        self._secrets = known_secrets()
        self._id = str(uuid.uuid4())
        self._sequence = self._total = self._begun = 0
        self._iteration = 1
        self._started = self._iteration_started = time.monotonic()
        self._running: dict[tuple[int, int], dict[str, Any]] = {}
        self._statuses: Counter[str] = Counter()

    def record(self, event: Event) -> None:
        with self._lock:
            match event:
                case events.RunPlanned():
                    self._planned(event)
                case events.IterationStarted():
                    self._iteration, self._iteration_started = event.iteration, time.monotonic()
                    self._write("iteration_started", iteration=event.iteration)
                    self._progress("executing")
                case events.TrialStarted():
                    self._case_started(event)
                case events.TrialFinished():
                    self._case_completed(event)
                case events.IterationFinished():
                    self._write(
                        "iteration_completed",
                        **_counts(Counter(trial.status for trial in event.run.trials)),
                        iteration=event.run.iteration,
                        invocation_completed_tasks=self._statuses.total(),
                        duration_ms=_since(self._iteration_started),
                    )

    def finish(self, status: str) -> None:
        with self._lock:
            self._running.clear()
            if status != "ERROR" and (unrun := self._total - self._statuses.total()) > 0:
                status = "CANCELLED"
                self._statuses["SKIP"] += unrun
            self._progress("finalizing")
            done = {"completed_tasks": self._statuses.total(), "duration_ms": _since(self._started)}
            self._write("run_finished", **_counts(self._statuses), status=status, **done)

    def _planned(self, event: events.RunPlanned) -> None:
        """Further skills or engines join the one run that the stream describes."""
        self._total += event.trials
        if not self._sequence:
            totals = {"task_total": self._total, "iterations_total": event.iterations}
            self._write("run_started", engine=event.engine, skill_name=event.skill, **totals)
        self._progress("preparing")

    def _case_started(self, event: events.TrialStarted) -> None:
        self._begun += 1
        self._total = max(self._total, self._begun)
        task = self._running[event.batch, event.index] = {
            "task_id": f"task-{self._begun}",
            "iteration": self._iteration,
            "case_id": event.case_id,
            "configuration": event.configuration,
            "task_index": self._begun,
            "task_total": self._total,
            "title": event.title,
        }
        self._write("case_started", **task)
        self._progress("executing")

    def _case_completed(self, event: events.TrialFinished) -> None:
        trial = event.trial
        if (event.batch, event.index) not in self._running:
            started = events.TrialStarted(event.batch, event.index, trial.case_id, trial.title, trial.configuration)
            self._case_started(started)
        self._statuses[trial.status] += 1
        self._write(
            "case_completed",
            **self._running.pop((event.batch, event.index)),
            completed_tasks=self._statuses.total(),
            status=trial.status,
            **({} if (rate := pass_rate(trial)) is None else {"pass_rate": rate}),
            duration_ms=trial.duration_ms,
        )
        self._progress("executing")

    def _progress(self, phase: str) -> None:
        self._write(
            "run_progress",
            **_counts(self._statuses),
            phase=phase,
            task_total=self._total,
            completed_tasks=self._statuses.total(),
            running_tasks=len(self._running),
            elapsed_ms=_since(self._started),
        )

    def _write(self, name: str, **payload: Any) -> None:
        self._sequence += 1
        line = {
            "protocol_version": 1,
            "event_version": 1,
            "sequence_number": self._sequence,
            "invocation_id": self._id,
            "time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "event": name,
            **({"last_event": True} if name == "run_finished" else {}),
            **({"attributes": self._attributes} if self._attributes else {}),
            "payload": payload,
        }
        self._stream.write(json.dumps(redact_data(line, self._secrets), ensure_ascii=False) + "\n")


def _counts(statuses: Mapping[str, int]) -> dict[str, int]:
    return {name: statuses.get(status, 0) for name, status in _COUNTED.items()}


def _since(start: float) -> int:
    return round((time.monotonic() - start) * 1000)
