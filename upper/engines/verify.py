"""Run a verification skill's script with no model: the prompt gives the inputs, and the reply is the verdict."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import yaml

from upper.engines.protocol import Answer, Job
from upper.skill.read import read_skill
from upper.skill.verification.contract import MissingInput, as_text, expand, is_verification_skill
from upper.skill.verification.run import DEFAULT_TIMEOUT, Verdict, run_verification
from upper.skill.verification.serve import serving
from upper.suite.transcript import Entry, ToolResult, ToolUse
from upper.system.container import NETWORK_VARIABLE
from upper.system.errors import UpperError
from upper.system.sandbox import confine

SERVE = "serve"
_MAX_ARTIFACT_BYTES = 5 * 2**20
# The script is cut off a little before the case is, so that a hang is graded as the script's `error`.
_SHARE_OF_TIME = 0.9


class VerifyEngine:
    can_resume = False

    def __init__(self, job: Job) -> None:
        self._job = job

    def send(self, messages: Sequence[str], timeout: float | None) -> Answer:
        asked = [Entry(role="user", content=message) for message in messages]
        if not self._job.skills:
            return Answer("No skill is installed.", asked, loaded_skills=[])
        skills = self._job.skills
        skill = next((skill for skill in skills if is_verification_skill(read_skill(skill.folder))), skills[0])
        try:
            verdict = self._verify(skill.folder, _inputs(messages[-1]), timeout)
        except UpperError as error:
            fault = isinstance(error, MissingInput)
            return Answer(transcript=asked, exit_code=2, fault="missing" if fault else "crash", error=str(error))
        if verdict.missing:
            return Answer(transcript=asked, exit_code=2, fault="missing", error=verdict.missing, stderr=verdict.log)
        reply = json.dumps(verdict.report, ensure_ascii=False, indent=2)
        transcript = [
            *asked,
            Entry(role="tool_call", tool_call=ToolUse(id="verify", name="verify")),
            Entry(role="tool_result", tool_result=ToolResult(call_id="verify", content=verdict.log)),
            Entry(role="assistant", content=reply),
        ]
        return Answer(reply, transcript, loaded_skills=[skill.name], stderr=verdict.log, files=_artifacts(skill.folder))

    def _verify(self, root: Path, inputs: dict[str, str], timeout: float | None) -> Verdict:
        job = self._job
        command = inputs.pop(SERVE, None)
        if command and job.sandbox and not job.network:
            raise UpperError("`serve` needs loopback, which a sandbox without a network cuts off")
        if command and job.container and job.container.layout.network != "host":
            raise UpperError(f"`serve` needs this machine's loopback, so a container needs {NETWORK_VARIABLE}=host")
        limit = timeout * _SHARE_OF_TIME if timeout else DEFAULT_TIMEOUT
        running = (
            serving(self._wrap(["sh", "-c", command]), job.workspace, job.env) if command else nullcontext(job.env)
        )
        with running as env:
            given = {name: expand(value, env) for name, value in inputs.items()}
            return run_verification(root, given, env, limit, self._wrap)

    def _wrap(self, argv: Sequence[str]) -> list[str]:
        job = self._job
        if job.container:
            return job.container.command(argv)
        if not job.sandbox:
            return list(argv)
        return confine(argv, writable=[job.workspace, job.scratch], hidden=job.hidden, network=job.network)


def _inputs(prompt: str) -> dict[str, str]:
    try:
        # Every scalar stays text, so that `007` and `no` arrive as they were written.
        inputs = yaml.load(prompt, yaml.BaseLoader)
    except yaml.YAMLError:
        inputs = None
    if not isinstance(inputs, dict):
        raise UpperError("on the engine verify, a case's prompt is the skill's inputs: one `name: value` a line, or {}")
    return {name: as_text(value) for name, value in inputs.items()}


def _artifacts(root: Path) -> dict[str, bytes]:
    paths = [path for path in root.glob("artifacts/[!.]*") if path.is_file() and not path.is_symlink()]
    return {path.name: path.read_bytes() for path in paths if path.stat().st_size <= _MAX_ARTIFACT_BYTES}
