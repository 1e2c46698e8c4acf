"""The `local` transport: a child process in the workspace."""

import json
from pathlib import Path

from upper.engines.custom.call import Call, Response
from upper.engines.isolation import confined_command
from upper.suite.model import LocalTransport
from upper.system.errors import UpperError
from upper.system.process import MAX_OUTPUT_BYTES, run_process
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
        done = run_process(
            confined_command(argv, call.job, env, call.messages), cwd=folder, env=env, timeout=call.timeout
        )
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        return Response(exit_code=127, fault="missing", error=f"cannot start {argv[0]!r} (engine.custom): {reason}")
    in_file = local.output_file and call.output_file.is_file() and call.output_file.stat().st_size
    body = read_text(call.output_file) if in_file else done.stdout
    if done.timed_out:
        return Response(body, done.exit_code, done.stderr, "timeout", f"timed out after {call.timeout:.0f} s")
    too_long = done.truncated and not in_file and len(body.encode(errors="replace")) > MAX_OUTPUT_BYTES
    if too_long and call.custom.response_format != "text":
        reason = f"the engine printed more than the limit of {MAX_OUTPUT_BYTES >> 20} MiB"
        return Response("", done.exit_code, done.stderr, "crash", reason)
    return Response(body, done.exit_code, done.stderr)


def _prepare_files(call: Call, local: LocalTransport) -> None:
    call.job.borrowed.take(call.input_file)
    call.input_file.write_bytes(json.dumps(call.session_input, ensure_ascii=False).encode(errors="replace"))
    if local.output_file or any("${output_file}" in text for text in [*local.args, *call.custom.env.values()]):
        call.job.borrowed.take(call.output_file)
    if local.output_file and call.output_file != call.input_file:
        # The last turn's result must not pass for this one's.
        call.output_file.unlink(missing_ok=True)
