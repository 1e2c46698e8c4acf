"""The `local` transport: a child process in the workspace."""

import json
import os
import shutil
from pathlib import Path

from upper.engines.custom.call import Call, Response
from upper.suite.model import LocalTransport
from upper.system.errors import UpperError
from upper.system.process import run_process
from upper.system.sandbox import confine
from upper.system.text import read_text


def command_line(call: Call, local: LocalTransport) -> list[str]:
    return [call.public(local.command, "local.command"), *(call.public(word, "local.args") for word in local.args)]


def working_folder(call: Call, local: LocalTransport) -> Path:
    return call.path(local.cwd, "local.cwd") if local.cwd else call.job.workspace


def run_local(call: Call, local: LocalTransport) -> Response:
    argv, folder = command_line(call, local), working_folder(call, local)
    env = {**call.job.env, "PWD": str(folder), **call.env}
    if not folder.is_dir():
        raise UpperError(f"engine.custom.local.cwd: the workspace has no folder {local.cwd!r}")
    _prepare_files(call, local)
    try:
        done = run_process(_confined(argv, call, env), cwd=folder, env=env, timeout=call.timeout)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        return Response(exit_code=127, fault="missing", error=f"cannot start {argv[0]!r} (engine.custom): {reason}")
    body = done.stdout
    if local.output_file and call.output_file.is_file() and call.output_file.stat().st_size:
        body = read_text(call.output_file)
    if done.timed_out:
        return Response(body, done.exit_code, done.stderr, "timeout", f"timed out after {call.timeout:.0f} s")
    return Response(body, done.exit_code, done.stderr)


def _prepare_files(call: Call, local: LocalTransport) -> None:
    call.input_file.parent.mkdir(parents=True, exist_ok=True)
    call.input_file.write_bytes(json.dumps(call.session_input, ensure_ascii=False).encode(errors="replace"))
    if local.output_file or any("${output_file}" in text for text in [*local.args, *call.custom.env.values()]):
        call.output_file.parent.mkdir(parents=True, exist_ok=True)
    if local.output_file and call.output_file != call.input_file:
        # The last turn's result must not pass for this one's.
        call.output_file.unlink(missing_ok=True)


def _confined(argv: list[str], call: Call, env: dict[str, str]) -> list[str]:
    job = call.job
    if not job.sandbox:
        return argv
    named = [shutil.which(argv[0], path=env.get("PATH")) or argv[0], *argv[1:]]
    # Only what the suite spells out: a path that arrives in a prompt opens nothing.
    files = [Path(word) for word in named if os.path.isabs(word) and os.path.isfile(word) and word not in call.messages]
    # A link cannot be mounted over, and one that is hidden is of no use without its target.
    files = [file.resolve() for file in files]
    return confine(argv, writable=[job.workspace, job.scratch], readable=files, hidden=job.hidden, network=job.network)
