"""Turn what a custom engine sends back into an Answer."""

from collections.abc import Sequence

from upper.engines.cost import priced
from upper.engines.custom.artifacts import collect
from upper.engines.custom.call import Call, Response
from upper.engines.custom.check import settings_of
from upper.engines.custom.local import run_local
from upper.engines.custom.result import SessionResult, read_result
from upper.engines.protocol import Answer, Job
from upper.engines.skill_loads import loaded_skills
from upper.models.usage import Usage
from upper.suite.transcript import Entry
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.secrets import mask_in_scope, redact
from upper.system.text import clip


class Custom:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._custom = settings_of(job.config)
        self._session_id = ""
        self._started = False
        if job.mcp_servers:
            warn(f"The custom engine {job.config.name} is not given the suite's MCP servers.")

    @property
    def can_resume(self) -> bool:
        return self._custom.conversation_mode == "stateful"

    def send(self, messages: Sequence[str], timeout: float | None) -> Answer:
        own_limit = self._custom.timeout_seconds
        if own_limit and own_limit > 0:
            timeout = own_limit if timeout is None else min(timeout, own_limit)
        call = Call(self._job, self._custom, messages, self._session_id, timeout)
        try:
            if self.can_resume and self._started and not self._session_id:
                raise UpperError("a stateful engine must return a session_id while turns remain, and it gave none")
            self._started = True
            if self._custom.transport == "local":
                mask_in_scope(call.private_values)
            return self._answer(messages, self._exchange(call))
        except (UpperError, OSError) as error:
            return Answer(transcript=_asked(messages), exit_code=1, fault="crash", error=str(error))

    def _exchange(self, call: Call) -> Response:
        if self._custom.transport == "local" and self._custom.local:
            return run_local(call, self._custom.local)
        from upper.engines.custom.http import post

        assert self._custom.http
        return post(call, self._custom.http)

    def _answer(self, messages: Sequence[str], response: Response) -> Answer:
        result, unreadable = self._read(response)
        self._session_id = result.session_id if self.can_resume else ""
        said = [entry.content for entry in result.transcript if entry.role == "assistant"]
        answer = Answer(
            final_message=(said[-1] if said else "") or result.final_message,
            transcript=_completed(result, messages),
            exit_code=response.exit_code or result.exit_code,
            usage=self._usage(result),
            loaded_skills=loaded_skills(result.transcript, self._job) or None,
            stderr=result.stderr or response.stderr,
            model=result.model,
            files=collect(result.artifacts, self._job),
            workspace_diff=result.artifacts.workspace_diff,
        )
        if response.fault:
            answer.fault, answer.error = response.fault, response.error
        elif answer.exit_code:
            detail = clip(redact(answer.stderr.strip() or answer.final_message.strip()), 1000)
            answer.fault, answer.error = (
                "crash",
                f"the engine exited with code {answer.exit_code}: {detail}".strip(": "),
            )
        elif unreadable:
            answer.fault, answer.error = "crash", unreadable
        elif reported := result.reported_error:
            answer.fault, answer.error = "crash", f"the engine reported an error: {clip(redact(reported), 1000)}"
        return answer

    def _read(self, response: Response) -> tuple[SessionResult, str]:
        if self._custom.response_format == "text":
            return SessionResult(exit_code=0, final_message=response.body.strip()), ""
        try:
            return read_result(response.body), ""
        except UpperError as error:
            return SessionResult(exit_code=0), error.message

    def _usage(self, result: SessionResult) -> Usage:
        usage = Usage(input_tokens=max(0, result.input_tokens), output_tokens=max(0, result.output_tokens))
        if result.cost_usd is not None:
            return usage.model_copy(update={"cost_usd": result.cost_usd})
        return priced(usage, self._job.config.provider, self._job.config.model)


def _asked(messages: Sequence[str]) -> list[Entry]:
    return [Entry(role="user", content=message) for message in messages]


def _completed(result: SessionResult, messages: Sequence[str]) -> list[Entry]:
    """The engine's transcript, with the question and the answer added where it leaves them out."""
    entries = list(result.transcript)
    if not any(entry.role == "user" for entry in entries):
        entries = _asked(messages) + entries
    said = [entry.content for entry in entries if entry.role == "assistant"]
    if result.final_message and not (said and said[-1]):
        entries.append(Entry(role="assistant", content=result.final_message))
    return entries
