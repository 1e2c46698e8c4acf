"""Keep an application running on loopback for the length of one check."""

import contextvars
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from upper.system.errors import UpperError
from upper.system.process import Finished, run_process
from upper.system.stop import pause, stop_scope
from upper.system.text import clip

START_SECONDS = 60
_HOST = "127.0.0.1"


@contextmanager
def serving(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Start `argv`, wait until it listens on $APP_PORT, and give `env` with APP_PORT and APP_URL."""
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    direct = ",".join(filter(None, [_HOST, env.get("no_proxy") or env.get("NO_PROXY")]))
    env = {**env, "APP_PORT": str(port), "APP_URL": f"http://{_HOST}:{port}", "no_proxy": direct, "NO_PROXY": direct}
    # Leaving the scope ends the process, and the pool then waits for that.
    with ThreadPoolExecutor(1) as pool, stop_scope():
        context = contextvars.copy_context()
        _wait_for(port, pool.submit(context.run, lambda: run_process(argv, cwd=cwd, env=env)))
        yield env


def _wait_for(port: int, process: Future[Finished]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        if process.done():
            ended = process.result()
            said = clip((ended.stderr or ended.stdout).strip(), 1000)
            raise UpperError(f"`serve` ended with code {ended.exit_code} before it listened on $APP_PORT: {said}")
        try:
            socket.create_connection((_HOST, port), timeout=1).close()
        except OSError:
            pause(0.03)
        else:
            return
    raise UpperError(f"`serve` did not listen on $APP_PORT within {START_SECONDS} s")
