"""A model that runs on this machine, in a child process.

The runtime logs unasked and cannot be interrupted while it loads; a child can be silenced and ended.
"""

import atexit
import importlib.util
import os
import queue
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from upper.models.embedded_messages import Prompt, Report
from upper.models.protocol import Message, ModelError, OnText, Reply, Request
from upper.models.schemas import strict_schema
from upper.models.usage import Usage
from upper.models.waiting import time_limit
from upper.system.errors import UpperError
from upper.system.events import Activity, emit
from upper.system.files import cache_dir
from upper.system.stop import POLL_SECONDS, check_stop

# A small model that has not finished by then is usually repeating itself, at ten tokens a second.
DEFAULT_REPLY_TOKENS = 512
MAX_REPLY_TOKENS = 2048
DEFAULT_TEMPERATURE = 0.2
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_opening = threading.Lock()


def has_runtime() -> bool:
    return all(map(importlib.util.find_spec, ("mistralrs", "huggingface_hub")))


def embedded_model(name: str) -> "EmbeddedModel":
    """`name` is `local/HUB_ID_OR_FOLDER`."""
    source = name.removeprefix("local/")
    # `local/home/me/model` is as natural a spelling as `local//home/me/model`.
    folders = [Path(os.path.expanduser(source)), Path("/", source)]
    folder = next((folder for folder in folders if os.path.isfile(folder / "config.json")), None)
    if folder is None and not _HUB_ID.fullmatch(source):
        raise UpperError(f"{source} is neither a Hugging Face id (OWNER/NAME) nor a folder with a config.json")
    if not has_runtime():
        from upper.models.extras import install_command

        raise UpperError(f"{name} needs upper's `local` extra. Install it with: {install_command('local')}")
    with _opening:
        return _embedded_model(name, str(folder.resolve()) if folder else source)


@cache
def _embedded_model(name: str, source: str) -> "EmbeddedModel":
    return EmbeddedModel(name, source)


class EmbeddedModel:
    """Answers one call at a time, since each takes every core."""

    small = True

    def __init__(self, name: str, source: str) -> None:
        self.name = name
        self._source = source
        self._worker: _Worker | None = None
        self._lock = threading.Lock()

    def load(self) -> None:
        if self._worker is None:
            with self._turn():
                pass

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        # The time limit is for the answer, not for loading or for the calls ahead of this one.
        with self._turn() as worker, time_limit(request.timeout, self.name):
            text = ""
            for report in worker.ask(_prompt(request)):
                text += report.text
                if on_text and report.text:
                    on_text(report.text)
        usage = Usage(input_tokens=report.input_tokens, output_tokens=report.output_tokens)
        return Reply(Message(role="assistant", content=text.strip()), usage, "length" if report.cut_off else "end")

    @contextmanager
    def _turn(self) -> Iterator["_Worker"]:
        while not self._lock.acquire(timeout=POLL_SECONDS):
            check_stop()
        try:
            if self._worker is None or not self._worker.alive:
                self._worker = _Worker(self.name, self._source)
            yield self._worker
        finally:
            self._lock.release()


def _prompt(request: Request) -> Prompt:
    system = [("system", request.system)] if request.system.strip() else []
    turns = [*system, *((message.role, message.content) for message in request.messages)]
    return Prompt(
        messages=[{"role": role, "content": text.encode(errors="replace").decode()} for role, text in turns],
        reply_schema=request.schema and (strict_schema(request.schema) or request.schema),
        max_tokens=min(request.max_tokens or DEFAULT_REPLY_TOKENS, MAX_REPLY_TOKENS),
        temperature=DEFAULT_TEMPERATURE if request.temperature is None else request.temperature,
    )


class _Worker:
    def __init__(self, name: str, source: str) -> None:
        """Returns once the model is loaded."""
        self._name = name
        self._log = cache_dir() / "models" / "runtime.log"
        self._reports: queue.SimpleQueue[Report | None] = queue.SimpleQueue()
        self._number = 0
        self._child = self._start(source)
        atexit.register(self._end)
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            self._await_loading()
        except BaseException:
            self._end()
            raise

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def ask(self, prompt: Prompt) -> Iterator[Report]:
        self._number += 1
        self._send(prompt.model_copy(update={"number": self._number}).model_dump_json())
        try:
            yield from self._reports_until_done()
        finally:
            # Any line ends a reply that is still being written.
            self._send("")

    def _start(self, source: str) -> subprocess.Popen[bytes]:
        argv, pipe = [sys.executable, "-P", "-m", "upper.models.embedded_worker", source], subprocess.PIPE
        try:
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("wb") as log:
                env = {"HF_HUB_DISABLE_TELEMETRY": "1", **os.environ, "NO_COLOR": "1"}
                return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=log, env=env, start_new_session=True)
        except OSError as error:
            advice = "set XDG_CACHE_HOME to a folder that can be written"
            raise ModelError(f"cannot start {self._name} in {self._log.parent}: {error.strerror}; {advice}") from error

    def _await_loading(self) -> None:
        label = ""
        try:
            for report in self._reports_until_done():
                if label and report.text != label:
                    emit(Activity(label, finished=True))
                if label := report.text:
                    emit(Activity(label, report.bytes_done, report.bytes_total))
        finally:
            if label:
                emit(Activity(label, finished=True))

    def _reports_until_done(self) -> Iterator[Report]:
        while True:
            check_stop()
            try:
                report = self._reports.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if report is None:
                code = self._child.wait()
                reason = "was killed, probably for lack of memory" if code == -9 else f"ended with code {code}"
                raise ModelError(f"the runtime of {self._name} {reason}; see {self._log}")
            if report.number != self._number:
                continue
            if report.fault:
                raise ModelError(f"{self._name}: {report.text}", report.fault)
            yield report
            if report.done:
                return

    def _listen(self) -> None:
        assert self._child.stdout
        with self._child.stdout as lines, suppress(ValueError):
            for line in lines:
                self._reports.put(Report.model_validate_json(line))
        self._reports.put(None)

    def _send(self, line: str) -> None:
        assert self._child.stdin
        with suppress(OSError, ValueError):
            self._child.stdin.write(f"{line}\n".encode())
            self._child.stdin.flush()

    def _end(self) -> None:
        self._child.kill()
        self._child.wait()
