"""Find the faults in a custom engine's settings without running it."""

import os
import shutil
from pathlib import Path

from upper.engines.custom.call import Call
from upper.engines.custom.local import command_line, working_folder
from upper.engines.protocol import Job
from upper.suite.model import CustomEngine, EngineConfig, LocalTransport
from upper.system.errors import UpperError

_NO_WORKSPACE = Path("/workspace-of-a-trial")


def settings_of(config: EngineConfig) -> CustomEngine:
    custom = config.custom
    if custom is None:
        raise UpperError(f"the engine {config.name!r} is not built in, so it needs engine.custom")
    if getattr(custom, custom.transport) is None:
        raise UpperError(
            f"engine.custom.transport is {custom.transport}, so engine.custom.{custom.transport} is needed"
        )
    if custom.conversation_mode == "stateful" and custom.response_format == "text":
        raise UpperError("engine.custom.conversation_mode: stateful needs response_format: session_result")
    return custom


def check_custom(config: EngineConfig, api_key: str | None, *, in_container: bool = False) -> None:
    custom = settings_of(config)
    job = Job(config, _NO_WORKSPACE, _NO_WORKSPACE, {}, case_id="case", api_key=api_key)
    call = Call(job, custom, ["prompt"], "session")
    call.body("${kwargs}")
    if custom.transport == "local" and custom.local:
        _check_local(call, custom.local, in_container)
    elif custom.http:
        from upper.engines.custom.http import address, headers

        address(call, custom.http)
        headers(call, custom.http)
        call.body(custom.http.request_body)
        for file in custom.http.files:
            call.path(file.path, "http.files")


def _check_local(call: Call, local: LocalTransport, in_container: bool) -> None:
    working_folder(call, local)
    call.text("${input_file} ${output_file}", "local")
    program, path = command_line(call, local)[0], call.env.get("PATH")
    in_workspace = str(_NO_WORKSPACE) in program + (path or "") or ("/" in program and not os.path.isabs(program))
    if in_container or in_workspace or shutil.which(program, path=path):
        return
    if os.path.isfile(program) and os.path.isabs(program):
        raise UpperError(f"engine.custom.local.command: {program!r} is not executable; run `chmod +x` on it")
    hint = ". The command is one word; put the rest under args" if " " in program.strip() else ""
    raise UpperError(f"engine.custom.local.command: {program!r} was not found{hint}")
